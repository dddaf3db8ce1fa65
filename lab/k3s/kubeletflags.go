package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The flags of kubelet 1.34: those that take a whole number, and the others.
var (
	kubeletCounts = strings.Fields(`
		application-metrics-count-limit container-log-max-files event-burst event-qps eviction-max-pod-grace-period
		healthz-port image-gc-high-threshold image-gc-low-threshold kube-api-burst kube-api-qps max-open-files
		max-pods maximum-dead-containers maximum-dead-containers-per-container node-status-max-images oom-score-adj
		pod-max-pids pods-per-core port read-only-port registry-burst registry-qps v`)
	kubeletFlags = strings.Fields(`
		address allowed-unsafe-sysctls anonymous-auth authentication-token-webhook
		authentication-token-webhook-cache-ttl authorization-mode authorization-webhook-cache-authorized-ttl
		authorization-webhook-cache-unauthorized-ttl boot-id-file bootstrap-kubeconfig cert-dir cgroup-driver
		cgroup-root cgroups-per-qos client-ca-file cloud-provider cluster-dns cluster-domain config config-dir
		container-hints container-log-max-size container-runtime-endpoint containerd containerd-namespace
		contention-profiling cpu-cfs-quota cpu-cfs-quota-period cpu-manager-policy cpu-manager-policy-options
		cpu-manager-reconcile-period enable-controller-attach-detach enable-debugging-handlers enable-load-reader
		enable-server enforce-node-allocatable event-storage-age-limit event-storage-event-limit eviction-hard
		eviction-minimum-reclaim eviction-pressure-transition-period eviction-soft eviction-soft-grace-period
		exit-on-lock-contention experimental-allocatable-ignore-eviction experimental-mounter-path fail-cgroupv1
		fail-swap-on feature-gates file-check-frequency global-housekeeping-interval hairpin-mode
		healthz-bind-address hostname-override housekeeping-interval http-check-frequency
		image-credential-provider-bin-dir image-credential-provider-config image-service-endpoint
		kernel-memcg-notification kube-api-content-type kube-reserved kube-reserved-cgroup kubeconfig
		kubelet-cgroups local-storage-capacity-isolation lock-file log-cadvisor-usage log-flush-frequency
		log-json-info-buffer-size log-json-split-stream log-text-info-buffer-size log-text-split-stream
		logging-format machine-id-file make-iptables-util-chains manifest-url manifest-url-header
		memory-manager-policy minimum-container-ttl-duration minimum-image-ttl-duration node-ip node-labels
		node-status-update-frequency pod-cidr pod-infra-container-image pod-manifest-path protect-kernel-defaults
		provider-id qos-reserved register-node register-with-taints reserved-cpus reserved-memory resolv-conf
		root-dir rotate-certificates rotate-server-certificates runonce runtime-cgroups runtime-request-timeout
		seccomp-default serialize-image-pulls storage-driver-buffer-duration storage-driver-db storage-driver-host
		storage-driver-password storage-driver-secure storage-driver-table storage-driver-user
		streaming-connection-idle-timeout sync-frequency system-cgroups system-reserved system-reserved-cgroup
		tls-cert-file tls-cipher-suites tls-min-version tls-private-key-file topology-manager-policy
		topology-manager-policy-options topology-manager-scope vmodule volume-plugin-dir volume-stats-agg-period`)
)

func checkKubeletArgs(args []string) error {
	for _, arg := range withExtraArgs(nil, args) {
		name, value, _ := strings.Cut(arg[2:], "=")
		if slices.Contains(kubeletCounts, name) {
			if _, err := strconv.Atoi(value); err != nil {
				return fmt.Errorf("failed to parse kubelet flag: invalid argument %q for --%s", value, name)
			}
		} else if !slices.Contains(kubeletFlags, name) {
			return fmt.Errorf("failed to parse kubelet flag: unknown flag: --%s", name)
		}
	}
	return nil
}

// maxPods is what a Node reports as its capacity.
func maxPods(args []string) (pods string) {
	for _, arg := range withExtraArgs(map[string]string{"max-pods": "110"}, args) {
		if value, is := strings.CutPrefix(arg, "--max-pods="); is {
			pods = value
		}
	}
	return pods
}
