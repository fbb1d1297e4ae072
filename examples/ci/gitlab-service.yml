# As gitlab.yml, with a cache of dependencies and a database.
include:
  - local: ci/cordon.yml

test:
  extends: .cordon
  image: registry.example.com/cordon-node # packaging/Dockerfile, with PACKAGES="npm postgresql"
  variables:
    CORDON_CACHE: ~/.npm
    PGHOST: localhost
    PGDATABASE: postgres
  cache:
    key:
      files: [package-lock.json]
    paths: [cordon-cache.tar]
  script:
    - cordon run --ci --allow-net @npm -- npm ci --prefer-offline
    - |
      cordon run --ci --detach -e PGHOST -e PGDATABASE -- sh -ec '
        cd "$(pg_config --bindir)"
        ./initdb --auth=trust --no-sync /tmp/db
        exec ./postgres -D /tmp/db -k /tmp'
    - cordon exec --timeout 1m -- sh -c 'until pg_isready -q; do sleep 0.2; done'
    - cordon exec -- npm test
    - cordon exec -- npm run build
    - cordon logs
    - cordon export 'dist/**' cordon-out
