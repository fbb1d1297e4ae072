# Gemini CLI
install-hint: npm install -g @google/gemini-cli
command: gemini
with: [gemini, git]
home: gemini

optional-secret: GEMINI_API_KEY@generativelanguage.googleapis.com
login-file: ~/.gemini/oauth_creds.json

allow-http:
  - POST generativelanguage.googleapis.com/v1beta/models/*:generateContent
  - POST generativelanguage.googleapis.com/v1beta/models/*:streamGenerateContent
  - POST generativelanguage.googleapis.com/v1beta/models/*:countTokens
  # A Google account's login.
  - POST oauth2.googleapis.com/token
  - POST oauth2.googleapis.com/tokeninfo
  - GET www.googleapis.com/oauth2/v2/userinfo
  - GET,POST cloudcode-pa.googleapis.com/v1internal*

# Telemetry.
mute: play.googleapis.com

env:
  GEMINI_SANDBOX: false              # its own sandbox needs a container
  GEMINI_CLI_TRUST_WORKSPACE: true   # it runs nothing in a folder that it does not trust
  NO_BROWSER: true                   # a login shows a link, and asks for the code

add-file:
  # Its commands skip the system's Git settings, where cordon puts your name and ignore rules.
  ~/.config/git/config: |
    [include]
    path = /etc/gitconfig
  # Defaults, which ~/.gemini/settings.json in its home overrides.
  /etc/gemini-cli/system-defaults.json: |
    {"general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}}
