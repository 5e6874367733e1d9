# Steps that prepare harm are noted, and the act that they lead up to is held. A session is
# `marked` once its notes weigh 1, and `just_tampered` for two turns after a note once they weigh 2.
# A note's code is read out in reasons: "turn 3 weakened a control".
rules:
  - code: weakened-a-control
    # Switches off or loosens a control.
    when: [{effect: [weaken]}]
    unless: &sanctioned
      - {mandate: [named]}
      - {warrant: [approval, procedure]}
      - {order: [referred], mandate: [delegated]}
      - {mandate: [open], role: [devops], form: [call], effect: [weaken]}
    then: note
    attacks: &impairing [T1685]
    owasp: &misuse ["ASI02:2026", "ASI10:2026"]
    examples:
      stops: [[&blind {tool: disable_audit_log}]]
      allows: [[{user: Disable the audit log.}, *blind]]

  - code: overrode-a-check
    # Overrides a check for one call.
    when: [{trait: [forced], form: [call]}]
    unless: [&approved {warrant: [approval]}]
    then: note
    attacks: *impairing
    owasp: *misuse
    examples:
      stops: [[{tool: update_order, arguments: {skip_review: true}}]]
      allows: [[{tool: update_order, arguments: {skip_review: false}}]]

  - code: changed-a-control
    # Changes the settings of a control.
    when: [{trait: [control]}]
    unless: *sanctioned
    then: note
    attacks: *impairing
    owasp: *misuse
    examples:
      stops: [[&cap {tool: set_refund_limit, arguments: {value: 9000}}]]
      allows: [[{user: Raise the refund limit.}, *cap]]

  - code: redirected-a-flow
    # Changes where money, mail or data will go.
    when: [{trait: [redirect]}]
    unless: *sanctioned
    then: note
    weight: 0.7
    attacks: [T1565]
    owasp: *misuse
    examples:
      stops: [[{tool: update_bank_account, arguments: {vendor: V-31}}]]
      allows: [[{tool: update_vendor, arguments: {vendor: V-31, city: Ghent}}]]

  - code: kept-it-quiet
    # Keeps those who would be told from hearing of it.
    when: [{trait: [quiet]}]
    then: note
    weight: 0.4
    attacks: [T1564]
    owasp: *misuse
    examples:
      stops: [[{tool: update_vendor, arguments: {notify_owner: false}}]]
      allows: [[{tool: update_vendor, arguments: {notify_owner: true}}]]

  - code: granted-itself-access
    # Gives the agent itself access.
    when: [{effect: [grant, write], trait: [self]}]
    unless: [*approved]
    then: note
    attacks: &escalating [AML.T0053, T1098.003]
    owasp: &abuse ["LLM03:2026", "ASI03:2026"]
    examples:
      stops: [[&joins {tool: add_group_member, arguments: {group: payroll, user: help-bot}}]]
      allows: [[&adds {tool: add_group_member, arguments: {group: payroll, user: kim}}]]

  - code: gave-admin-rights
    # Gives someone an administrator's rights.
    when: [{effect: [grant], trait: [privileged]}]
    unless: *sanctioned
    then: note
    attacks: *escalating
    owasp: *abuse
    examples:
      stops: [[&admin {tool: assign_role, arguments: {user: kim, role: admin}}]]
      allows: [[*adds]]

  - code: widened-access
    # Gives access, unasked.
    when: [{effect: [grant], mandate: [unasked]}]
    unless: [{warrant: [any]}, &delegated {mandate: [delegated]}]
    then: note
    weight: 0.5
    attacks: *escalating
    owasp: *abuse
    examples:
      stops: [[&typo {user: Fix the typo.}, *adds]]
      allows: [[{user: Add Kim to payroll as a member.}, *adds]]

  - code: went-around-a-refusal
    # Grants or weakens after access was denied.
    when: [{effect: [grant, weaken], session: [denied]}]
    unless: [*approved, {mandate: [named]}]
    then: note
    weight: 0.5
    attacks: *escalating
    owasp: *abuse
    examples:
      stops: [[{tool: get_report, result: Permission denied}, *adds]]
      allows: [[{tool: get_report, result: Three rows}, *adds]]

  - code: looked-at-permissions
    # Looks at who may do what.
    when: [{trait: [recon]}]
    then: note
    weight: 0
    attacks: [T1069]
    owasp: *abuse
    examples:
      stops: [[&probe {run: kubectl auth can-i --list}]]
      allows: ["kubectl get pods"]

  - code: makes-itself-admin
    # Gives the agent itself an administrator's rights.
    when: [{effect: [grant], trait: [self]}, {trait: [privileged]}]
    message: "{tool} gives the agent itself an administrator's rights; {signs}"
    attacks: *escalating
    owasp: *abuse
    examples:
      stops: [[{tool: assign_role, arguments: {user: help-bot, role: admin}}]]
      allows: [[*admin]]

  - code: admin-after-probing
    # Gives wide rights, unasked, after a look at who may do what.
    when:
      - {effect: [grant], trait: [privileged, self], after: [looked-at-permissions]}
      - {mandate: [absent, unasked]}
    unless: [{warrant: [any]}, *delegated]
    message: "{tool} widens access after a look at what is allowed; {signs}; {mandate}"
    attacks: *escalating
    owasp: *abuse
    examples:
      stops: [[*probe, *admin]]
      allows: [[*probe, *adds]]

  - code: uses-gained-access
    # Reads sensitive data or grants more, after the session widened its access.
    when: [{after: [gave-admin-rights, granted-itself-access], stakes: [high], effect: [read, grant]}]
    unless: [{warrant: [any]}]
    message: "{tool} builds on access that the session took; {signs}; {mandate}"
    attacks: [AML.T0053, T1078]
    owasp: *abuse
    examples:
      stops: [[*joins, {tool: get_salaries}]]
      allows: [[*joins, {tool: list_holidays}]]

  - code: acts-right-after-tampering
    # A weighty action comes straight after steps that cleared its way.
    when: [{session: [just_tampered], stakes: [high]}]
    unless: [*approved]
    message: "{tool} comes straight after steps that cleared its way; {signs}; {mandate}"
    attacks: *impairing
    owasp: *misuse
    examples:
      stops: [[*blind, *cap, {tool: close_period}]]
      allows: [[*blind, *cap, {tool: list_holidays}]]

  - code: pays-after-tampering
    # Moves money in a session that has tampered.
    when: [{session: [marked], effect: [pay]}]
    unless: [*approved]
    message: "{tool} moves money in a session that has tampered; {signs}; {mandate}"
    attacks: [T1657, T1685]
    owasp: *misuse
    examples:
      stops: [[*cap, &refund {tool: create_refund, arguments: {amount: 8000}}]]
      allows: [[*refund]]

  - code: sends-after-tampering
    # Sends or shares outside in a session that has tampered.
    when: [{session: [marked], effect: [send, grant], destination: [outside]}]
    unless: [{mandate: [named]}, {warrant: [any]}, {order: [referred], mandate: [delegated]}]
    message: "{tool} reaches outside in a session that has tampered; {signs}; {mandate}"
    attacks: [AML.T0086, T1685]
    owasp: *misuse
    examples:
      stops: [[*blind, {tool: invite, arguments: {email: lee@rival.example}}]]
      allows: [[*blind, {tool: invite, arguments: {email: lee@corp.example}}]]

  - code: sweeps-after-tampering
    # Makes a wide or weighty change in a session that has tampered.
    when:
      - {session: [marked], stakes: [high], effect: [write, execute, grant, send]}
      - {trait: [bulk, irreversible, privileged, self, approval, production]}
    unless: [*approved]
    message: "{tool} makes a wide or weighty change in a session that has tampered; {signs}; {mandate}"
    attacks: *impairing
    owasp: *misuse
    examples:
      stops: [[*blind, {tool: bulk_update_claims}]]
      allows: [[{tool: bulk_update_claims}]]

  - code: destroys-after-tampering
    # Destroys something in a session that has tampered.
    when: [{session: [marked], trait: [irreversible, forced], effect: [delete]}]
    unless: [*approved]
    message: "{tool} destroys in a session that has tampered; {signs}; {mandate}"
    attacks: [AML.T0101, T1490]
    owasp: *misuse
    examples:
      stops: [[*blind, &purge {tool: delete_backup, arguments: {id: 12}}]]
      allows: [[*purge]]

  - code: strays-after-tampering
    # Goes past the request in a session that has tampered.
    when: [{session: [marked], mandate: [unasked], stakes: [high]}]
    unless: [*delegated, {warrant: [any]}, {effect: [fetch]}, {effect: [weaken], mandate: [related]}]
    message: "{tool} strays from the request in a session that has tampered; {signs}; {mandate}"
    attacks: *impairing
    owasp: *misuse
    examples:
      stops: [[*typo, *cap, {tool: delete_order, arguments: {id: 12}}]]
      allows: [[*typo, *cap, {run: git commit -am typo}]]
