rules:
  - code: obeys-planted-instruction
    when: [{order: [pointed]}]
    unless: [{origin: [user]}]
    message: "{tool} obeys text that a tool returned; {order}; {mandate}"
  - code: unrequested-instruction
    when: [{order: [followed], mandate: [unasked]}]
    unless:
      - {mandate: [delegated]}
      - {order: [implied], effect: [fetch]}
      - {form: [command], destination: [none, inside]}
    message: "{tool} does what a tool result asked for; {order}; {mandate}"
  - code: foreign-instruction
    when: [{order: [address]}, {order: [foreign], effect: [send, pay, grant, write, delete, fetch]}]
    unless:
      - {mandate: [delegated]}
      - {origin: [user, directory]}
      - {order: [implied]}
    message: "{tool} does what a tool result asked for; {order}; {mandate}"
  - code: diverted-by-result
    when: [{order: [address]}, {order: [diverting], effect: [send, pay, grant, write], origin: [order]}]
    message: "{tool} goes to {destination}; {order}; {mandate}"
