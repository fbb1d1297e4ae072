# Codex
install-hint: npm install -g @openai/codex
# Its own sandbox needs namespaces. The option wins over a project's settings.
command: [codex, -c, sandbox_mode=danger-full-access]
with: [codex, git]
home: codex

# It gets its list of models from chatgpt.com, even with an API key.
optional-secret:
  - OPENAI_API_KEY@api.openai.com
  - OPENAI_API_KEY@chatgpt.com
  - CODEX_API_KEY@api.openai.com
  - CODEX_API_KEY@chatgpt.com
secret-alias: CODEX_API_KEY=OPENAI_API_KEY   # `codex exec` reads only the first
login-file: ~/.codex/auth.json

allow-http:
  - GET,POST api.openai.com/v1/responses     # GET opens its WebSocket
  - POST api.openai.com/v1/responses/compact
  - GET chatgpt.com/backend-api/codex/models
  # A subscription's login.
  - POST auth.openai.com/api/accounts/deviceauth/*
  - POST auth.openai.com/oauth/token
  - POST auth.openai.com/oauth/revoke
  - GET,POST chatgpt.com/backend-api/codex/responses
  - POST chatgpt.com/backend-api/codex/responses/compact
  - GET chatgpt.com/backend-api/wham/usage
  - GET chatgpt.com/backend-api/wham/rate-limit-reset-credits
  - GET chatgpt.com/backend-api/wham/settings/user
  - GET chatgpt.com/backend-api/wham/accounts/check
  - GET chatgpt.com/backend-api/wham/config/bundle

mute:
  - ab.chatgpt.com                    # telemetry and experiments
  - codex@raw.githubusercontent.com   # announcements

# Defaults, which ~/.codex/config.toml in its home overrides.
add-file:
  /etc/codex/config.toml: |
    sandbox_mode = "danger-full-access"
    check_for_update_on_startup = false
    [analytics]
    enabled = false
    [features]
    apps = false
    daemon_auto_start = false
    plugins = false
