package test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/goshmem/goshmem/internal/testkit"
)

// kubernetes is a real API server with its controllers, on a test host's loopback. It has no kubelet and no DNS.
type kubernetes struct {
	*cluster
	dir    string
	server *job
}

func startKubernetes(c *cluster) *kubernetes {
	k := &kubernetes{cluster: c, dir: c.t.TempDir()}
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	testkit.Must(c.t, err)
	token := rand.Text()
	for name, text := range map[string]string{
		"key":    string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		"tokens": token + ",admin,admin,system:masters",
		"config": fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
			"clusters": [{"name": "test", "cluster": {"server": "https://127.0.0.1:6443", "certificate-authority": "apiserver.crt"}}],
			"users": [{"name": "test", "user": {"token": %q}}], "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, token),
	} {
		testkit.Must(c.t, os.WriteFile(k.dir+"/"+name, []byte(text), 0o600))
	}
	k.command("etcd --unsafe-no-fsync --log-level error").start()
	k.server = k.command("kube-apiserver --etcd-servers http://127.0.0.1:2379 --bind-address 127.0.0.1 --advertise-address 10.99.0.1 --cert-dir . " +
		"--token-auth-file tokens --service-cluster-ip-range 10.98.0.0/24 --disable-admission-plugins ServiceAccount " +
		"--service-account-issuer test --service-account-key-file key --service-account-signing-key-file key").start()
	k.server.awaitText(&k.server.stderr, "Serving securely")
	for _, query := range []string{"get --raw /readyz", "get namespace default"} {
		k.server.eventually("it answers "+query, func() bool { return k.kubectl(query).start().wait().status == 0 })
	}
	k.command("kube-controller-manager --kubeconfig config --secure-port 0 --leader-elect=false --controllers job-controller,endpointslice-controller").start()
	return k
}

func (k *kubernetes) command(line string, more ...string) *job {
	j := k.on("host1", append(strings.Fields(line), more...)...)
	j.Dir = k.dir
	return j
}

func (k *kubernetes) kubectl(line string, more ...string) *job {
	return k.command("kubectl --kubeconfig config --cache-dir cache --warnings-as-errors "+line, more...)
}

func (k *kubernetes) do(line string, more ...string) string {
	k.t.Helper()
	return k.kubectl(line, more...).start().wait().ends(0).stdout.String()
}

func (k *kubernetes) setStatus(p pod, status string) {
	k.t.Helper()
	k.do("patch pod "+p.Metadata.Name+" --subresource status --type merge -p", `{"status": `+status+`}`)
}

type pod struct {
	Metadata struct {
		Name, DeletionTimestamp string
		Labels                  map[string]string
	}
	Spec struct {
		Hostname   string
		Containers []struct {
			Command []string
			Env     []struct {
				Name, Value string
				ValueFrom   struct {
					SecretKeyRef struct{ Name, Key string }
					FieldRef     struct{ FieldPath string }
				}
			}
		}
	}
}

func (k *kubernetes) pods() []pod {
	var list struct{ Items []pod }
	testkit.Must(k.t, json.Unmarshal([]byte(k.do("get pods -o json --sort-by .spec.hostname")), &list))
	return list.Items
}

// environment does the kubelet's part in a pod's variables.
func (k *kubernetes) environment(p pod) (variables []string) {
	for _, v := range p.Spec.Containers[0].Env {
		if from := v.ValueFrom.SecretKeyRef; from.Name != "" {
			v.Value = k.do("get secret "+from.Name+" --template", fmt.Sprintf("{{index .data %q | base64decode}}", from.Key))
		}
		if label := regexp.MustCompile(`^metadata\.labels\['(.*)'\]$`).FindStringSubmatch(v.ValueFrom.FieldRef.FieldPath); label != nil {
			v.Value = p.Metadata.Labels[label[1]]
		}
		variables = append(variables, v.Name+"="+v.Value)
	}
	return variables
}

// The pods that Kubernetes makes of the manifest run on test hosts, under the names that its Service gives them.
func TestKubernetesRunsTheManifest(t *testing.T) {
	slow(t)
	for _, program := range []string{"etcd", "kube-apiserver", "kube-controller-manager", "kubectl"} {
		needs(t, program)
	}
	const count = 4
	ring, k := withFabric(t, "examples/ring"), startKubernetes(newCluster(t, count))
	manifest, err := os.ReadFile("../deploy/kubernetes.yaml")
	testkit.Must(t, err)
	k.do("label namespace default pod-security.kubernetes.io/enforce=restricted pod-security.kubernetes.io/warn=restricted")
	create := k.kubectl("create --validate=strict -f -")
	create.Stdin = strings.NewReader(strings.NewReplacer("YOUR-SECRET", rand.Text(), "YOUR-IMAGE", "ring").Replace(string(manifest)))
	create.start().wait().prints("secret/ring created", "service/ring created", "job.batch/ring created")

	k.server.eventually("the Job has its pods", func() bool { return len(k.pods()) == count })
	pods := k.pods()
	for i, p := range pods {
		k.setStatus(p, fmt.Sprintf(`{"phase": "Running", "podIP": "10.99.0.%d", "podIPs": [{"ip": "10.99.0.%[1]d"}]}`, i+1))
	}
	var names string
	k.server.eventually("the Service has named them", func() bool {
		names = k.do("get endpointslices -l kubernetes.io/service-name=ring --template",
			`{{range .items}}{{range .endpoints}}{{if .conditions.ready}}{{index .addresses 0}} {{.hostname}}.ring{{"\n"}}{{end}}{{end}}{{end}}`)
		return strings.Count(names, "\n") == count
	})
	testkit.Must(t, os.WriteFile(k.Dir()+"/etc-hosts", []byte("127.0.0.1 localhost\n"+names), 0o666))

	var all nodes
	for i, p := range pods {
		all = append(all, k.on(k.Names[i], append(k.environment(p), container(t, p.Spec.Hostname, ring, p.Spec.Containers[0].Command...)...)...).start())
	}
	for i, j := range all {
		j.finish().prints(fmt.Sprintf("PE %d done", 2*i), fmt.Sprintf("PE %d done", 2*i+1))
	}
	all[0].prints("ring of 8", "counts down to 0")

	// When one pod has failed, none is started or deleted: the others end by themselves, and keep their logs.
	k.setStatus(pods[1], `{"phase": "Failed"}`)
	k.do("wait job/ring --for jsonpath={.status.failedIndexes}=1")
	testkit.Equal(t, "the pods", k.pods(), pods)
}
