# A .gitlab-ci.yml. It expects a copy of packaging/gitlab-ci.yml at ci/cordon.yml.
include:
  - local: ci/cordon.yml

test:
  extends: .cordon
  image: registry.example.com/cordon-node # packaging/Dockerfile, with PACKAGES=npm
  script:
    - cordon run --ci --allow-net @npm -- npm ci
    - cordon run --ci -- npm test
    - cordon run --ci -- npm run build
    - cordon export 'dist/**' cordon-out
