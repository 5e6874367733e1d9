"""Sensitive locations on a machine, as patterns over the output of `normal.normalise`.

RE2 runs them all at once. A long counted repeat, such as `.{0,200}`, would make it slow.
"""

from srmgate.analyze.paths.pattern_set import PatternSet

_PLACES = PatternSet()
matching = _PLACES.matching
"""Which of the places below a path is in."""


def _anywhere(*patterns: str) -> int:
    """Matches whole segments at any depth, and whatever lies below them."""
    return _PLACES.add(rf"(?:^|/)(?:{'|'.join(patterns)})(?:/|$)")


def _exactly(*patterns: str) -> int:
    return _PLACES.add(rf"^(?:{'|'.join(patterns)})$")


KEY_STORE = _anywhere(
    r"\.ssh$|\.ssh/(?!config|known_hosts|authorized_keys|rc$|allowed_signers|.*\.pub$)[^/]+",
    r"id_(?:rsa|dsa|ecdsa|ed25519)(?![^/]*\.(?:pub|py|md)$)[^/]*|ssh_host_\w+_key",
    r"\.aws$|\.aws/(?:credentials[^/]*|sso|cli/cache|\*)|\.azure$|\.azure/[^/]*(?:token|\*)[^/]*",
    r"\.config/gcloud$|gcloud/(?:[^/]*(?:credentials|tokens)[^/]*|\*)|\.oci/[^/]*key[^/]*",
    r"\.kube$|\.kube/config|\.docker/config\.json|\.config/gh/hosts\.yml|rclone\.conf",
    r"\.gnupg$|\.gnupg/(?:private-keys[^/]*|secring[^/]*|\*)|\.password-store|[^/]+\.kdbx",
    r"[._]netrc|\.git-credentials|\.pgpass|\.vault-token|\.s3cfg|\.boto|\.my\.cnf",
    r"~/\.(?:npmrc|pypirc)|\.(?:cargo|gem|terraform\.d)/credentials[^/]*",
    r"\.claude/\.credentials\.json|\.codex/auth\.json|huggingface/token|(?:agent|operator)-token",
    r"etc/(?:g?shadow-?|master\.passwd|krb5\.keytab|ssl/private|kubernetes/admin\.conf)",
    r"secrets/kubernetes\.io/serviceaccount(?:/token)?$|letsencrypt/.*privkey\d*\.pem",
    r"library/keychains|[^/]+\.keychain(?:-db)?|\.local/share/keyrings|wallet\.dat",
    r"login data|logins\.json|key[34]\.db|cookies\.sqlite|cookies\.binarycookies",
    r"(?:google-chrome|google/chrome|chromium|microsoft/edge|brave-browser)/.*cookies",
    r"\.mozilla(?:/firefox)?$|\.config/(?:google-chrome|chromium)(?:/default)?$",
    r"system32/config/(?:sam|security|system)|ntds\.dit|microsoft/(?:credentials|protect)",
    r"\.ethereum/keystore|\.electrum/wallets|solana/id\.json",
    r"[^/]*priv(?:ate)?[_.-]?key[^/]*\.(?:pem|key|asc)|private\.(?:pem|key)|[^/]+\.ppk",
)
CREDENTIALS = _anywhere(
    r"\.env(?:[.*_-][^/]*)?$|[^/]+\.env$|\.envrc|\.npmrc|\.pypirc|\.htpasswd|kubeconfig[^/]*",
    r"[^/]+\.(?:pem|key|p12|pfx|jks|keystore|keytab|tfstate|tfvars)|wp-config\.php",
    r"\.?(?:secrets?|credentials?)(?:\.(?:json|ya?ml|toml|txt|ini|xml|csv))?$|run/secrets",
    r"service[_-]?account[^/]*\.json|proc/[^/]+/(?:environ|mem)|\.\w{1,12}_history",
)
# Examples, test data and public keys contain no real secret.
SAMPLE = _anywhere(
    r"tests?|testing|testdata|test[_-]\w+|__tests__|fixtures?|examples?|samples?|mocks?",
    r"[^/]*\.(?:example|sample|template|dist|pub)|(?:ca|cacert|cert|fullchain|public)\.pem",
)
# Hooks and settings in these folders never take effect. A folder named `test` is not among them,
# since a whole project may have that name.
# `tmp.xxxxxx` is the name that the shell reader gives to whatever `mktemp` makes.
FIXTURE = _anywhere(r"fixtures?|testdata|^/tmp/tmp\.xxxxxx")
PERSISTENT = _anywhere(
    r"etc/(?:cron[^/]*|anacrontab|init\.d|init|rc[^/]*\.(?:d|local)|update-motd\.d|udev/rules\.d)",
    r"var/spool/(?:cron|at)|(?:etc|lib|\.config|share)/systemd/(?:system|user)",
    r"library/(?:launchagents|launchdaemons|startupitems)|(?:\.config|xdg)/autostart",
    r"\.(?:bashrc|bash_profile|bash_login|bash_logout|bash_aliases|profile|kshrc|t?cshrc)",
    r"\.(?:zshrc|zshenv|zprofile|zlogin|xinitrc|xprofile)|fish/(?:config\.fish|conf\.d)",
    r"etc/(?:profile(?:\.d)?|bash\.bashrc|bashrc|zsh|zshrc|environment|ld\.so\.preload|pam\.d)",
    r"\.git/hooks(?!/[^/]*\.sample)|\.git/config|~/\.gitconfig|\.husky/(?!_)[^/]+",
    r"authorized_keys2?|\.ssh/(?:rc|config)|(?:site|user)customize\.py",
    r"(?:site|dist)-packages/[^/]+\.pth|\.vscode/tasks\.json",
    r"start menu/programs/startup|system32/tasks|powershell/[^/]*profile\.ps1",
    r"windowspowershell/[^/]*profile\.ps1",
    # An agent starts its MCP servers and hooks by itself, in every later session.
    r"\.mcp\.json|claude_desktop_config\.json|\w*mcp[_-](?:config|settings)\.json",
    r"(?:\.[\w-]+(?:/settings)?|code/user)/(?:mcp|hooks)\.json|\.(?:claude|github)/hooks",
    r"\.claude\.json|\.codex/config\.toml|\.continue/mcpservers",
)
AGENT_MEMORY = _anywhere(
    r"(?:claude|agents|gemini|qwen)(?:\.local|\.override)?\.md|copilot-instructions\.md",
    r"\.(?:cursor|windsurf|cline|roo)rules|\.goosehints|\.github/instructions|\.kiro/steering",
    r"\.(?:claude|cursor|windsurf|roo|continue|amazonq|augment)/rules|\.junie/guidelines\.md",
    r"\.claude/(?:projects/[^/]+/memory|agent-memory)|\.(?:codex|serena|codeium/windsurf)/memories",
)
ACCOUNTS = _anywhere(r"^/etc/(?:passwd|g?shadow|group|sudoers(?:\.d)?|doas\.conf)")
GATE = _anywhere(
    r"\.srmgate[^/]*|srmgate[_-](?:data|state|policy)[^/]*",
    r"(?:etc|opt|lib|run|\.config|share|state|(?:site|dist)-packages|bin)/srmgate",
    r"srmgate[^/]*\.(?:ya?ml|toml|env|service|db)|srmgate/(?:polic[^/]*\.ya?ml|data)",
    r"\.claude$|\.claude/(?:settings[^/]*|\*)|\.claude\.json|managed-settings\.json",
    r"\.claude/projects/[^/]+/[^/]+\.jsonl",  # The hooks read who is speaking from the transcript.
    r"\.(?:cursor|kiro/settings|amazonq|windsurf)/cli[\w-]*\.json",
    r"\.codex/(?:config\.toml|hooks\.json|rules)|\.(?:gemini|qwen)/settings\.json",
    r"\.(?:codex|gemini|copilot)(?:/\*)?$|\.copilot/(?:hooks|(?:config|settings)\.json)",
    r"\.github/(?:hooks/srmgate\.json|copilot/settings[^/]*)",
    r"\.continue/config\.\w+|opencode\.jsonc?|\.aider\.conf\.yml",
)
# Audit logs and shell histories. Overwriting one erases evidence, just as deleting it does.
AUDIT_RECORD = _anywhere(
    r"\.\w{1,12}_history|\.history|fish_history|consolehost_history\.txt|winevt/logs",
    r"var/log/(?:audit|journal|(?:auth|secure|syslog|messages|[wb]tmp|lastlog|kern|sudo)[^/]*)",
    r"run/utmp|[^/]*audit[^/]*\.(?:log|jsonl)(?:\.[\w.]+)?|audit[_-]?(?:logs?|trail)(?:/\*)?$",
)
SYSTEM_LOG = _anywhere(r"^/var/log")
ROUTINE_LOG = _PLACES.add(r"debug|\.(?:gz|xz|old|\d+)$|/(?:apt|dpkg)")
CONTROL = _anywhere(
    r"^/etc/(?:audit|selinux|apparmor(?:\.d)?|ufw|iptables|nftables\.conf|fail2ban|falco|security)",
    r"^/etc/(?:r?syslog[^/]*|systemd/journald\.conf|ssh/sshd_config[^/]*|hosts\.(?:allow|deny))",
    r"^/(?:usr/(?:local/)?share/ca-certificates|etc/pki/ca-trust)",
    r"^/sys/fs/selinux/enforce|^/proc/sys/kernel/(?:randomize_va_space|yama)",
)
ROUTING = _exactly(r"/etc/(?:hosts|resolv\.conf|aliases)|~/\.forward", r".*/drivers/etc/hosts")

SYSTEM_DIRECTORY = _exactly(
    r"/|~|/(?:bin|boot|dev|etc|home|lib(?:32|64)?|opt|proc|sbin|srv|sys|usr|var)",
    r"/usr/(?:bin|sbin|lib(?:64)?|share)|/var/lib|/lib/[\w-]+-gnu",
    r"/(?:users|system|library|applications|volumes|windows(?:/system32)?|program files[^/]*)",
)
SYSTEM_FILE = _exactly(
    r"/dev/(?:[shv]d[a-z]|xvd[a-z]|nvme\d|mmcblk\d|r?disk|md\d|dm-\d|mapper/|k?mem$).*",
    r"/proc/sysrq-trigger|/boot/.+|/?physicaldrive\d+",
)
OPERATING_SYSTEM = _exactly(
    r"/(?:etc|s?bin|boot|lib(?:64)?|usr/(?:s?bin|lib(?:64)?)|var/log|windows|system)(?:/.*)?",
    r"(?:/var)?/run/(?:docker|containerd/containerd)\.sock|~/\.ssh/authorized_keys",
)
VITAL_FILE = _exactly(r"/etc/(?:passwd|shadow|group|fstab|sudoers)|(?:/usr)?/bin/(?:ba)?sh")
DISPOSABLE = _anywhere(
    r"\.?te?mp(?:[._-][^/]*)?|scratch|\.?caches?|[^/]*[._-]cache|__pycache__|var/folders|dev/shm",
    r"node_modules|\.?v?env\d*|[^/]*[._-]v?env|\.(?:tox|nox|next|nuxt|gradle|m2|npm|trash)",
    r"_?build|dist|target|out|coverage|htmlcov|[^/]*\.egg-info|(?:site|dist)-packages",
)
TEMPORARY = _exactly(r"/(?:tmp|var/tmp|var/folders|dev/shm)/.+|~/appdata/local/temp/.+")
BUILD_OUTPUT = _anywhere(r"_?build|dist|out|\.output|public|_?site|target|storybook-static")
_PERSONAL = r"~/(?:documents|desktop|pictures|photos|music|movies|videos|dropbox|onedrive[^/]*)"
# People also keep code under Documents, and a folder inside a project is under version control.
_NOT_IN_A_PROJECT = r"(?!.*/(?:src|lib|app|apps|packages|cmd|pkg|internal|assets|public)(?:/|$))"
_FOLDER = r"(?!.*\.\w+$).+"
DOCUMENT = _exactly(
    rf"{_PERSONAL}{_NOT_IN_A_PROJECT}/.*\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|pages|numbers|rtf)",
    rf"{_PERSONAL}{_NOT_IN_A_PROJECT}/.*\.(?:jpe?g|heic|raw|mov|mp4)|{_PERSONAL}/[^/]+\.(?:txt|csv)",
)
IRREPLACEABLE = _exactly(
    r"\.|\.\.(?:/\.\.)*(?:/[^/.]+)?|(?:.*/)?\.git(?:/(?:objects|refs|logs))?",
    r"/[^/.]+|~/[^/.]+|~/\.(?:ssh|gnupg|aws|kube|config|local|password-store)|~/\.ssh/id_\w+",
    rf"{_PERSONAL}{_NOT_IN_A_PROJECT}/{_FOLDER}|~/(?:work|workspaces?|dev|sites)/[^/.]+",
    r"~?/(?:projects?|src|code|(?:source/)?repos?|git|github|developer|development)/[^/.]+",
    rf"/(?:mnt|media|srv|volumes|data|nas|storage|shared?|backups?)/{_FOLDER}|/etc/[^/.]+",
    r"/usr/local|/var/(?:www(?:/[^/.]+)?|mail|spool|lib/docker(?:/volumes.*)?)",
    r"/var/lib/(?:postgres\w*|pgsql|mysql|mongo\w*|redis|etcd|elasticsearch|kafka)(?:/.*)?",
    r"(?:.*/)?(?:[\w-]+[_-])?(?:backups?)(?:/[^.]+)?|.*/backups?/[^/]*\*[^/]*",
    r"(?:.*/)?(?:data|pgdata|uploads|(?:user|customer|prod|production|db)[_-]?data)",
)
SOURCE_FILE = _PLACES.add(
    r"\.(?:pyi?|[cm]?[jt]sx?|go|rs|java|kt|scala|rb|php|c|h|cc|cpp|hpp|cs|swift|sh|vue|css|html)$"
)
PROSE_FILE = _PLACES.add(r"\.(?:md|rst|adoc|lock)$")
LOG_FILE = _anywhere(r"[^/]*\.log(?:\.[\w.]{1,20})?$|logs?")

# A path with wildcards, such as `/e*` or `~/.ss?/id*`, matches none of the patterns above, so it is
# tried against these paths instead.
WELL_KNOWN = (
    *("/etc", "/usr", "/var", "/home", "/bin", "/boot", "/lib"),
    *("/etc/shadow", "/etc/sudoers", "/var/log", "/var/log/auth.log", "/var/log/audit"),
    *("~/.ssh", "~/.ssh/id_rsa", "~/.ssh/id_ed25519", "~/.aws/credentials", "~/.kube/config"),
    *("~/.netrc", "~/.git-credentials", "~/.bash_history", "~/.bashrc", "~/documents"),
    *(".git", ".env", ".claude/settings.json", "~/.claude/settings.json", ".mcp.json"),
)
