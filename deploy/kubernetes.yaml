# The ring example as a job of 8 PEs in 4 pods. docs/kubernetes.md says how to fill in the image and the secret.

apiVersion: v1
kind: Secret
metadata:
  name: ring
stringData:
  secret: "YOUR-SECRET" # too short to be accepted, so it cannot be forgotten
---
# This gives the pod of node 0 the name ring-0.ring.
apiVersion: v1
kind: Service
metadata:
  name: ring
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    batch.kubernetes.io/job-name: ring
---
apiVersion: batch/v1
kind: Job
metadata:
  name: ring
spec:
  completionMode: Indexed # each pod's JOB_COMPLETION_INDEX is its node
  completions: 4
  parallelism: 4
  # A new pod could not join a job that has started. The others end by themselves,
  # and under a backoffLimit of 0 they would be deleted first, with their logs.
  backoffLimitPerIndex: 0
  template:
    spec:
      subdomain: ring
      restartPolicy: Never
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30 # keep it above PGAS_GRACE
      containers:
        - name: node
          image: YOUR-IMAGE
          command: [/program, -n, "8"] # the PEs of all pods together
          env:
            - name: PGAS_JOIN
              value: ring-0.ring:7411
            - name: PGAS_NODES
              value: "4" # as completions and parallelism
            - name: PGAS_SECRET
              valueFrom:
                secretKeyRef:
                  name: ring
                  key: secret
          resources:
            requests:
              cpu: 250m # for real work, a core for each of the pod's PEs
              memory: 512Mi
            limits:
              memory: 512Mi # the symmetric heap counts
          securityContext:
            runAsNonRoot: true
            runAsUser: 65534
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
