# One run on Kubernetes, with models, scenes and results in S3. It has not been tried on a real cluster.
#
#  1. Build and push the image (see Dockerfile), and put its name in the three "image" lines.
#  2. Put your own URLs in the Job's command.
#  3. kubectl create secret generic distrec-s3 --from-env-file=s3.env     (AWS_ACCESS_KEY_ID=... and so on)
#  4. kubectl apply -f distrec.yaml && kubectl logs -f job/distrec-driver
#  5. When the Job is complete: kubectl delete -f distrec.yaml
#
# Whoever reaches a Dask scheduler can run code on its workers. This policy lets in only the run's own pods;
# it needs a network plugin that enforces policies.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: distrec
spec:
  podSelector:
    matchLabels: {app: distrec}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: distrec}
---
apiVersion: v1
kind: Service
metadata:
  name: distrec-scheduler
spec:
  selector: {app: distrec, role: scheduler}
  ports:
    - port: 8786
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: distrec-scheduler
spec:
  selector:
    matchLabels: {app: distrec, role: scheduler}
  template:
    metadata:
      labels: {app: distrec, role: scheduler}
    spec:
      enableServiceLinks: false
      containers:
        - name: scheduler
          image: YOUR_REGISTRY/distrec
          # To watch: kubectl port-forward deployment/distrec-scheduler 8787
          command: [dask, scheduler, --port=8786, "--dashboard-address=127.0.0.1:8787"]
          env:
            # Tells the driver of a crash at once, so that it can isolate the scene that caused it.
            - {name: DASK_DISTRIBUTED__SCHEDULER__ALLOWED_FAILURES, value: "0"}
          resources:
            requests: {cpu: "1", memory: 2Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: distrec-workers
spec:
  replicas: 8  # may be changed during the run
  selector:
    matchLabels: {app: distrec, role: worker}
  template:
    metadata:
      labels: {app: distrec, role: worker}
    spec:
      enableServiceLinks: false
      containers:
        - name: worker
          image: YOUR_REGISTRY/distrec
          command:
            - dask
            - worker
            - tcp://distrec-scheduler:8786
            - --nworkers=4  # one for each core
            - --nthreads=1
            - --memory-limit=0
            - --no-dashboard
            - --dashboard-address=127.0.0.1:0
          envFrom:
            - secretRef: {name: distrec-s3}
          resources:
            requests: {cpu: "4", memory: 8Gi}
            limits: {memory: 8Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: distrec-driver
spec:
  backoffLimit: 6  # a driver that starts again does only what is missing
  template:
    metadata:
      labels: {app: distrec, role: driver}
    spec:
      restartPolicy: Never
      enableServiceLinks: false
      containers:
        - name: driver
          image: YOUR_REGISTRY/distrec
          command:
            - distrec
            - run
            - s3://YOUR_BUCKET/models
            - s3://YOUR_BUCKET/scenes
            - --out=s3://YOUR_BUCKET/run
            - --scheduler=tcp://distrec-scheduler:8786
            - --fan-out=batches
          envFrom:
            - secretRef: {name: distrec-s3}
          resources:
            requests: {cpu: "1", memory: 4Gi}
  podFailurePolicy:
    rules:
      # Status 1: the run is finished, and scenes.csv names the scenes that failed.
      - action: FailJob
        onExitCodes: {operator: In, values: [1]}
