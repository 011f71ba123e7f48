/* What container runtimes leave on disk. */
#pragma once

/* As Debian's Podman 4.3.1 wrote them under `make test-podman`. */
#define PODMAN_ID "b3531f972ccf2b515797f70c0be3a90350ec8102500525c4023fa9f81a72de3a"
#define PODMAN_CGROUP "/libpod_parent/libpod-" PODMAN_ID
#define PODMAN_LIST                                                                                \
	"[{\"id\":\"b3531f972ccf2b515797f70c0be3a90350ec8102500525c4023fa9f8"                      \
	"1a72de3a\",\"names\":[\"kept\"],\"image\":\"\",\"layer\":\"201977405de025649"             \
	"6d66f94919769db3eb11019dfb4ce097283487052e48f6b\",\"metadata\":\"{\\\""                   \
	"image-name\\\":\\\"\\\",\\\"image-id\\\":\\\"\\\",\\\"name\\\":\\\"kept\\\",\\\"created-" \
	"at\\\":1798208330}\",\"created\":\"2026-12-25T14:18:50.582504912Z\",\"fl"                 \
	"ags\":{\"MountLabel\":\"\",\"ProcessLabel\":\"\"}}]"

/* The rest are made up, in each runtime's layout. */
#define ID "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"
#define OTHER_ID "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210"

#define DOCKER_CONFIG "{\"ID\":\"" ID "\",\"Config\":{\"Labels\":{}},\"Name\":\"/web\"}"
#define DOCKER_POD_CONFIG                                                                          \
	"{\"ID\":\"" ID "\",\"Name\":\"/k8s_web\",\"Config\":{\"Labels\":{"                        \
	"\"io.kubernetes.pod.name\":\"shop-1\","                                                   \
	"\"io.kubernetes.pod.namespace\":\"prod\","                                                \
	"\"io.kubernetes.container.name\":\"web\""                                                 \
	"}}}"
#define CONTAINERD_CONFIG                                                                          \
	"{\"process\":{\"rlimits\":[{\"hard\":18446744073709551615}]},"                            \
	"\"annotations\":{"                                                                        \
	"\"io.kubernetes.cri.container-name\":\"web\","                                            \
	"\"io.kubernetes.cri.sandbox-name\":\"shop-1\","                                           \
	"\"io.kubernetes.cri.sandbox-namespace\":\"prod\""                                         \
	"}}"
#define SANDBOX_CONFIG                                                                             \
	"{\"annotations\":{"                                                                       \
	"\"io.kubernetes.cri.sandbox-name\":\"shop-1\","                                           \
	"\"io.kubernetes.cri.sandbox-namespace\":\"prod\""                                         \
	"}}"
#define NERDCTL_CONFIG "{\"annotations\":{\"nerdctl/name\":\"web\"}}"
#define CRIO_CONFIG                                                                                \
	"{\"annotations\":{"                                                                       \
	"\"io.kubernetes.pod.name\":\"shop-1\","                                                   \
	"\"io.kubernetes.pod.namespace\":\"prod\","                                                \
	"\"io.kubernetes.container.name\":\"web\""                                                 \
	"}}"
#define CRIO_LIST "[{\"id\":\"" ID "\",\"names\":[\"k8s_web_shop-1_prod_0f1e2d3c_0\"]}]"
