apiVersion: v1
kind: ServiceAccount
metadata: {name: kube-vip, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: "cdk3s:kube-vip"}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, list, watch, create, update]}
  - {apiGroups: [""], resources: [nodes], verbs: [get, list, watch, update, patch]}
{{- if .LoadBalancerRange}}
  - {apiGroups: [""], resources: [services, endpoints], verbs: [get, list, watch, update]}
  - {apiGroups: [""], resources: [services/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [list]}
  - {apiGroups: [discovery.k8s.io], resources: [endpointslices], verbs: [get, list, watch, update]}
{{- end}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: "cdk3s:kube-vip"}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "cdk3s:kube-vip"}
subjects:
  - {kind: ServiceAccount, name: kube-vip, namespace: kube-system}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: kube-vip, namespace: kube-system}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: kube-vip}
  template:
    metadata:
      labels: {app.kubernetes.io/name: kube-vip}
    spec:
      serviceAccountName: kube-vip
      priorityClassName: system-node-critical
      hostNetwork: true
      nodeSelector: {node-role.kubernetes.io/control-plane: "true"}
      tolerations:
        - operator: Exists
      containers:
        - name: kube-vip
          image: ghcr.io/kube-vip/kube-vip:v1.2.3
          args: [manager]
          securityContext:
            capabilities:
              drop: [ALL]
              add: [NET_ADMIN, NET_RAW]
          env:
            - name: vip_nodename
              valueFrom:
                fieldRef: {fieldPath: spec.nodeName}
{{- /* The pod outlives k3s. Through the other controllers it would keep its lease, and the VIP. */}}
            - {name: KUBERNETES_SERVICE_HOST, value: "127.0.0.1"}
            - {name: KUBERNETES_SERVICE_PORT, value: "6443"}
            - {name: vip_arp, value: "true"}
            - {name: vip_subnet, value: "32"}
            - {name: vip_leaderelection, value: "true"}
            - {name: cp_namespace, value: kube-system}
{{- if .VIP}}
            - {name: cp_enable, value: "true"}
            - {name: address, value: "{{.VIP}}"}
            - {name: port, value: "6443"}
{{- end}}
{{- if .LoadBalancerRange}}
            - {name: svc_enable, value: "true"}
{{- end}}
