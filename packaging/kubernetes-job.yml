# Runs `make test` on the project in the claim `project`, and leaves the audit log and the report in
# the claim `results`. It meets the restricted Pod Security level.
apiVersion: batch/v1
kind: Job
metadata:
  name: cordon
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      nodeSelector:
        kubernetes.io/os: linux
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      # The checkout may belong to any user, and a guest can write only where its own user could.
      initContainers:
        - name: copy
          image: &image registry.example.com/cordon # from packaging/Dockerfile
          command: [bash, -e, -o, pipefail, -c]
          args:
            - |
              mkdir -p /work/project
              tar -c -C /project --format=posix --exclude=./lost+found . | tar -x -C /work/project
          securityContext: &restricted
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: project, mountPath: /project, readOnly: true}
            - {name: work, mountPath: /work}
      containers:
        - name: cordon
          image: *image
          workingDir: /work/project
          command: [cordon, run, --ci, --rm]
          args:
            # Both are below the pod's limits, so that cordon ends the run and lives to report.
            - --memory=3G
            - --disk=8G
            - --audit=/results/audit.jsonl
            - --report=/results/report.json
            - --
            - make
            - test
          env:
            - name: CORDON_STATE_DIR
              value: /scratch/cordon
          resources:
            requests: {cpu: "1", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext: *restricted
          volumeMounts:
            - {name: work, mountPath: /work, readOnly: true}
            - {name: results, mountPath: /results}
            - {name: scratch, mountPath: /scratch}
      volumes:
        - name: project
          persistentVolumeClaim: {claimName: project, readOnly: true}
        - name: results
          persistentVolumeClaim: {claimName: results}
        - name: work
          emptyDir: {}
        - name: scratch
          emptyDir: {sizeLimit: 10Gi}
