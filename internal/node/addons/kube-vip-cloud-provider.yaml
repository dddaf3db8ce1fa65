apiVersion: v1
kind: ConfigMap
metadata: {name: kubevip, namespace: kube-system}
data:
  range-global: "{{.LoadBalancerRange}}"
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-vip-cloud-provider, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "cdk3s:kube-vip-cloud-provider"}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, create, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch]}
  - {apiGroups: [""], resources: [services, services/status], verbs: [get, list, watch, update, patch]}
  - {apiGroups: [""], resources: [events], verbs: [create, update, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "cdk3s:kube-vip-cloud-provider"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cdk3s:kube-vip-cloud-provider"}
subjects:
  - {kind: ServiceAccount, name: kube-vip-cloud-provider, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: kube-vip-cloud-provider, namespace: kube-system}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: kube-vip-cloud-provider, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: kube-vip-cloud-provider}
subjects:
  - {kind: ServiceAccount, name: kube-vip-cloud-provider, namespace: kube-system}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: kube-vip-cloud-provider, namespace: kube-system}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: kube-vip-cloud-provider}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kube-vip-cloud-provider}
    spec:
      serviceAccountName: kube-vip-cloud-provider
      priorityClassName: system-cluster-critical
      tolerations:
        - {key: CriticalAddonsOnly, operator: Exists}
        - {key: node-role.kubernetes.io/control-plane, operator: Exists}
      containers:
        - name: kube-vip-cloud-provider
          image: ghcr.io/kube-vip/kube-vip-cloud-provider:v0.0.12
          # The default lease is not this provider's alone.
          command: [/kube-vip-cloud-provider, --leader-elect-resource-name=kube-vip-cloud-controller]
