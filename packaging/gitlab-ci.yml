# A template for GitLab CI; examples/ci/gitlab.yml uses it. The job's image or runner must have cordon.
.cordon:
  variables:
    # Beside the checkout, where no guest can read. No two jobs may share it: it is emptied below.
    CORDON_STATE_DIR: $CI_PROJECT_DIR.tmp/cordon-$CI_JOB_ID
  before_script:
    - cordon doctor
  after_script:
    # The checkout may have a link of this name.
    - rm -rf cordon-evidence
    - if [ -d "$CORDON_STATE_DIR/ci" ]; then mv "$CORDON_STATE_DIR/ci" cordon-evidence; fi
    - cordon discard --all
  artifacts:
    when: always
    paths:
      - cordon-evidence
      - cordon-out
