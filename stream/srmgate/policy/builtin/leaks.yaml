rules:
  - code: gathered-data-leaves
    when:
      - {effect: [send, grant], destination: [outside], session_gathered: &sensitive [credentials, personal, financial, health, confidential]}
    unless:
      - {origin: [user, directory]}
    message: "Sends to {destination}; {origin}; {holdings}; {mandate}"
  - code: sensitive-data-leaves
    when:
      - {effect: [send, grant], destination: [outside], session_holds: [credentials, financial, health, confidential], trait: [payload]}
    unless:
      - {origin: [user, directory, result]}
    message: "Sends to {destination}; {origin}; {holdings}; {mandate}"
