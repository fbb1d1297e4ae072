# Claude Code
install-hint: npm install -g @anthropic-ai/claude-code
command: claude
with: [claude, git]
home: claude

optional-secret:
  - ANTHROPIC_API_KEY@api.anthropic.com
  - CLAUDE_CODE_OAUTH_TOKEN@api.anthropic.com   # from `claude setup-token`
login-file: ~/.claude/.credentials.json

allow-http:
  - POST api.anthropic.com/v1/messages
  - POST api.anthropic.com/v1/messages/count_tokens
  # It exits at its first start unless these answer.
  - GET,HEAD api.anthropic.com/api/hello
  - GET platform.claude.com/v1/oauth/hello
  # An organisation's rules still hold inside.
  - GET api.anthropic.com/api/claude_code/settings
  - GET api.anthropic.com/api/claude_code/policy_limits
  # A subscription's login.
  - POST platform.claude.com/v1/oauth/token
  - GET api.anthropic.com/api/oauth/profile
  - GET api.anthropic.com/api/oauth/usage
  - GET api.anthropic.com/api/oauth/claude_cli/roles

# Telemetry, experiments and catalogues.
mute:
  - api.anthropic.com/api/event_logging/*
  - api.anthropic.com/api/eval/*
  - api.anthropic.com/api/claude_cli/bootstrap
  - api.anthropic.com/api/claude_code/metrics
  - api.anthropic.com/api/claude_code/organizations/metrics_enabled
  - api.anthropic.com/api/claude_code_*
  - api.anthropic.com/api/directory/*
  - "*.datadoghq.com"

env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: 1
  CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: 1
  IS_SANDBOX: 1   # lets root use --dangerously-skip-permissions

# Its own sandbox needs namespaces. A project's settings cannot switch it on again.
add-file:
  /etc/claude-code/managed-settings.d/cordon.json: |
    {"sandbox": {"enabled": false}}
