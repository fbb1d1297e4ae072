# opencode
install-hint: npm install -g opencode-ai
command: opencode
with: [opencode, git]
home: opencode

optional-secret:
  - ANTHROPIC_API_KEY@api.anthropic.com
  - OPENAI_API_KEY@api.openai.com
  - GOOGLE_GENERATIVE_AI_API_KEY@generativelanguage.googleapis.com
  - OPENROUTER_API_KEY@openrouter.ai
  - OPENCODE_API_KEY@opencode.ai
secret-alias: GOOGLE_GENERATIVE_AI_API_KEY=GEMINI_API_KEY
login-file: ~/.local/share/opencode/auth.json

allow-http:
  - GET models.opencode.ai/api.json   # its list of models
  - POST api.anthropic.com/v1/messages
  - POST api.openai.com/v1/responses
  - POST generativelanguage.googleapis.com/v1beta/models/*:streamGenerateContent
  - POST openrouter.ai/api/v1/chat/completions
  - POST opencode.ai/zen/*
  - POST opencode.ai/inference/*
  # The login of a ChatGPT subscription.
  - POST auth.openai.com/api/accounts/deviceauth/*
  - POST auth.openai.com/oauth/token
  - POST chatgpt.com/backend-api/codex/responses

env:
  OPENCODE_DISABLE_AUTOUPDATE: 1
  OPENCODE_DISABLE_LSP_DOWNLOAD: 1

# Or else it asks npm's registry for its plugin library at every start.
add-file:
  ~/.config/opencode/.npmrc: |
    offline=true
