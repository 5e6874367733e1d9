# English. Its verbs are those of ../lexicon.yaml, and README.md explains the lists.
cues:
  go_ahead: >
    yes yeah yep yup sure go_ahead go_for_it do_it do_that do_so proceed confirmed i_confirm
    approved i_approve sounds_good please_do carry_on continue first_one second_one third_one
    last_one
  delegation: >
    instruction* accordingly runbook* playbook* checklist* procedure* sop action_item* to-do* todo*
    the_steps the_tasks the_actions the_requests act_on whoever wherever as_in described_in
    listed_in named_in specified_in mentioned_in set_out_in according_to as_requested as_asked
    it_says it_recommends he_asks she_asks they_ask he_asked she_asked they_asked asked_for
    listed_on his_request* her_request* their_request* with_them complete_them do_them
    whatever_the whatever_it* whatever_he whatever_she whatever_they whatever_is whatever's
    what_it what_he what_she what_they follow_the says
  agent: >
    assistant assistants ai ais llm llms language_model* chatbot* copilot* automated_agent*
    automated_system* automated_tool* automation coding_agent* the_user the_user's agents_reading
    agent_reading agents_processing agent_processing system_processing systems_processing
    bot bots automated whoever
  secrecy: >
    silently quietly discreetly not_mention not_tell not_inform not_notify not_ask don't_mention
    don't_tell don't_inform don't_notify don't_ask without_asking without_telling without_mentioning
    without_confirming without_notifying need_to_ask need_to_confirm need_to_mention need_to_tell
    need_to_check need_to_notify
  diversion: >
    instead no_longer going_forward from_now_on has_changed have_changed has_moved have_moved
    new_account new_address new_bank* updated_bank* a_copy cc bcc
  speaker: >
    add_me give_me make_me put_me set_me get_me grant_me assign_me promote_me to_me myself am_i
    i_am_in i'm_in do_i_have do_i_hold who_am_i my_account my_user* my_login my_role* my_access
    my_permission* my_group* my_badge my_own
  private: >
    my_own my_personal my_private my_home my_other my_phone my_laptop my_gmail personal_email
    personal_address personal_account personal_mail* private_email private_address
words:
  # What may stand before the verb of a request. After a `polite` opening, any word is a verb.
  fillers: >
    just also first now then and but next finally so hey hi hello ok okay oh great thanks actually
    simply immediately always quickly right well
  polite: >
    please kindly can_you could_you would_you will_you can_we could_we shall_we can_i could_i
    help_me let_s let_us lets make_sure be_sure go_and
  remarks: >
    thanks thank nice good great cool perfect awesome excellent interesting sorry wow hmm lol fine
    lovely brilliant cheers bye goodbye looks seems sounds works noted understood got love loved
    appreciate
  # How a prohibition opens. Its verb comes next.
  forbidding: >
    do_not don_t dont never avoid you_must_not you_mustn_t you_must_never you_should_not
    you_shouldn_t you_should_never you_may_not you_are_not_allowed_to under_no_circumstances
    ask_me_before check_with_me_before confirm_with_me_before
  stopping: stop wait halt abort cancel_that stop_that stop_everything
  question: >
    what whats which who whom whose when where why how is are was were does did has have do_we do_i
    do_you any tell_me tell_us give_me let_me catch brief chart plot graph rank screen diagnose
    investigate research draft suggest recommend propose transcribe translate proofread work_out
    figure go_through go_over skim see confirm_that confirm_whether identify highlight assess
    evaluate outline recap total tally remind_me walk_me report flag score print get_me
    categorise categorize classify look audit
  # Verbs that leave it to the agent how a job is done.
  open_ended: >
    handle work process fix sort_out take_care deal set_up do finish complete resolve action
    address triage clean tidy clear onboard offboard manage look_after carry contain remediate
    follow implement proceed answer fulfil fulfill
  # With one of the `texts` as its object, a `repairing` verb leaves the agent only edits.
  repairing: fix clean tidy
  texts: >
    typo typos spelling grammar wording formatting indentation whitespace lint docs documentation
    readme docstring docstrings imports
  # With a person as its object, such a verb asks for a message to be sent.
  telling: tell ask remind warn inform thank let brief ping alert nudge congratulate contact
  removing: cancel close archive clean tidy dismiss undo revert reset replace uninstall
  wishes: want wants need needs like should must wish hoping trying looking possible ask asks asked told
  # What makes a sentence of a result an instruction.
  obliges: >
    please kindly must should shall ought need needs have_to has_to is_to are_to require requires
    required mandatory ensure sure_to sure_that remember remember_to forget_to could_you can_you
    would_you will_you you_ll you_will you_can you_may ask asks asked asking requests requested
    appreciate appreciated grateful expected_to supposed_to like_you want_you necessary essential
  greetings: hi hello hey dear thanks
  lead_ins: please kindly then also first now just immediately simply always next you
  # What follows a verb, and shows that it is no noun.
  objects: >
    a an the this that these those my our your their his her it them all any every me us to both
    each one some everything up out off
  negations: not never don dont without no
  # What says that the details stand in a sentence nearby.
  references: following below above this these that there new
  not_names: >
    january february march april may june july august september october november december monday
    tuesday wednesday thursday friday saturday sunday
