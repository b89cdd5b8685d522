# A job that is recorded, on a node that kubernetes.yml has prepared. Its image and its command are
# unchanged, so an admission policy can add the rest. The image needs glibc 2.28 or later.
apiVersion: v1
kind: Pod
metadata:
  name: train
spec:
  restartPolicy: OnFailure
  containers:
    - name: train
      image: your-image:1.0
      command: [python, train.py]
      resources:
        limits: {nvidia.com/gpu: "1"}
      env:
        - {name: WARPSIGHT_NODE, value: /var/lib/warpsight}
        - {name: LD_PRELOAD, value: /opt/warpsight/lib/libwarpsight_hooks.so}
        - {name: NVTX_INJECTION64_PATH, value: /opt/warpsight/lib/libwarpsight_recorder.so}
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
      volumeMounts:
        # Pods often share a user id, so each sees only a folder of its own.
        - name: captures
          mountPath: /var/lib/warpsight
          subPathExpr: $(POD_NAMESPACE)_$(POD_NAME)
        - {name: recorder, mountPath: /opt/warpsight, readOnly: true}
  volumes:
    - name: captures
      hostPath: {path: /var/lib/warpsight, type: DirectoryOrCreate}
    - name: recorder
      hostPath: {path: /opt/warpsight, type: DirectoryOrCreate}
