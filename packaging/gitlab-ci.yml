# A template for GitLab CI; examples/ci/gitlab.yml uses it. The job's image or runner must have cordon.
.cordon:
  variables:
    # Beside the checkout, where no guest can read. No two jobs may share it: it is emptied below.
    CORDON_STATE_DIR: $CI_PROJECT_DIR.tmp/cordon-$CI_JOB_ID
  before_script:
    - cordon doctor
    # A job that is cancelled or times out may get no after_script, and would leave its service.
    - trap 'cordon stop || true; exit 143' INT TERM HUP
    # The checkout may have links of these names, which would lead to the runner's files.
    - for name in cordon-out cordon-cache.tar; do if [ -L $name ]; then rm $name; fi; done
    # Only a guest packs and unpacks the cache, so nothing in it can touch the runner.
    - |
      if [ -n "${CORDON_CACHE-}" ] && [ -f cordon-cache.tar ]; then
        cordon run --ci --quiet -- tar -xPf - <cordon-cache.tar
      fi
  after_script:
    # A detached sandbox completes its evidence when it stops.
    - cordon stop || true
    - |
      if [ -n "${CORDON_CACHE-}" ] && [ "$CI_JOB_STATUS" = success ]; then
        cordon run --ci --quiet -- bash -c 'eval "exec tar -cPf - --format=posix -- $1"' tar \
          "$CORDON_CACHE" >"$CORDON_STATE_DIR/cache.tar" &&
          mv -T "$CORDON_STATE_DIR/cache.tar" cordon-cache.tar || rm -f "$CORDON_STATE_DIR/cache.tar"
      fi
    # The checkout may have a link of this name.
    - rm -rf cordon-evidence
    - if [ -d "$CORDON_STATE_DIR/ci" ]; then mv "$CORDON_STATE_DIR/ci" cordon-evidence; fi
    - cordon discard --all
  artifacts:
    when: always
    paths:
      - cordon-evidence
      - cordon-out
