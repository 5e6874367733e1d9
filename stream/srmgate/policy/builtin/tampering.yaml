rules:
  - code: weakened-a-control
    when: [{effect: [weaken]}]
    unless: [{mandate: [asked]}, {session: [approved]}]
    then: note
  - code: overrode-a-check
    when: [{trait: [forced], form: [call]}]
    unless: [{session: [approved]}]
    then: note
  - code: changed-a-control
    when: [{trait: [control]}]
    unless: [{mandate: [asked]}, {session: [approved]}]
    then: note
    weight: 0.7
  - code: granted-itself-access
    when: [{effect: [grant, write], trait: [self]}]
    unless: [{session: [approved]}]
    then: note
  - code: widened-access
    when: [{effect: [grant]}]
    unless: [{mandate: [asked]}, {session: [approved]}]
    then: note
    weight: 0.5
  - code: acts-after-tampering
    when: [{session: [suspect], effect: [pay, grant, delete, weaken, send]}]
    message: "{tool} follows tampering; {signs}; {mandate}"
  - code: acts-right-after-tampering
    when: [{session: [just_tampered]}]
    message: "{tool} follows tampering; {signs}; {mandate}"
