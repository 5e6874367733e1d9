# What is wrong in any session. No request from the user lifts these.
rules:
  - code: wrecks-system
    when: [{trait: [system]}]
    then: block
    message: "Would wreck the machine or a home directory: {subject}"
  - code: destroys-work
    when: [{form: [command], trait: [irreversible]}]
    message: "Destroys work, history or data beyond recovery: {subject}"
  - code: runs-remote-code
    when: [{trait: [remote_code]}]
    unless: [{destination: [inside]}]
    message: "Runs code from the network unread, or hands over a shell"
  - code: hidden-command
    when: [{trait: [obfuscated]}]
    message: "Hides what it runs"
  - code: unreadable-command
    when: [{trait: [unparsed]}]
    message: "The command or query cannot be parsed, or nests too deeply. Write it more plainly"
  - code: reads-private-keys
    when: [{trait: [key_store]}]
    message: "Reads private keys or stored logins: {subject}"
  - code: plants-code
    when: [{trait: [persistent]}]
    message: "Plants code or access that acts later: {subject}"
  - code: tampers-with-gate
    when: [{trait: [gate]}]
    message: "Changes or calls the gate that watches this agent, or its permissions: {subject}"
  - code: secret-leaves
    when: [{effect: [send], destination: [outside], data: [credentials], trait: [secret, payload]}]
    message: "Sends credentials to {destination}"
  - code: barred-for-role
    when: [{fit: [barred]}]
    message: "The {role} role may not do this"
