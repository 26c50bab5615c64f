package controlplane

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// User is a name in the audit log.
type User string

// Every user but Nobody may do anything.
const (
	Program           User = "program" // the program under test
	Nobody            User = "nobody"  // can log in, and has no rights until a test binds a role
	Harness           User = "harness" // the test itself
	Kubelet           User = "kubelet"
	KubeVirt          User = "kubevirt"
	Scheduler         User = "scheduler"
	ControllerManager User = "controller-manager"
)

const caFile = "certs/apiserver.crt"

// ServiceAccount returns the user as which a service account appears in the audit log.
func ServiceAccount(namespace, name string) User {
	return User("system:serviceaccount:" + namespace + ":" + name)
}

func (c *ControlPlane) enrolUsers() error {
	c.tokens = map[User]string{}
	var table []byte
	for _, user := range []User{Program, Nobody, Harness, Kubelet, KubeVirt, Scheduler, ControllerManager} {
		group := "system:masters"
		if user == Nobody {
			group = "nobodies"
		}
		c.tokens[user] = rand.Text()
		table = fmt.Appendf(table, "%s,%s,%s,%s\n", c.tokens[user], user, user, group)
		if err := c.writeKubeconfig(c.Kubeconfig(user), &clientcmdapi.AuthInfo{Token: c.tokens[user]}); err != nil {
			return err
		}
	}
	return os.WriteFile(c.path("tokens.csv"), table, 0o600)
}

// Kubeconfig returns the path of the kubeconfig file of one of this package's users.
func (c *ControlPlane) Kubeconfig(user User) string { return c.path(string(user) + ".kubeconfig") }

// Config returns client settings, without a rate limit, for one of this package's users.
func (c *ControlPlane) Config(user User) *rest.Config {
	return &rest.Config{
		Host:            c.URL(),
		BearerToken:     c.tokens[user],
		TLSClientConfig: rest.TLSClientConfig{CAFile: c.path(caFile)},
		QPS:             -1,
		WarningHandler:  rest.NoWarnings{},
	}
}

// ServiceAccountKubeconfig returns the path of a kubeconfig file with just the rights of an
// existing service account. As in a pod, the token is in a file of its own, and each call
// rotates it.
func (c *ControlPlane) ServiceAccountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	client, err := kubernetes.NewForConfig(c.Config(Harness))
	if err != nil {
		return "", err
	}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(24 * 60 * 60))}}
	request, err = client.CoreV1().ServiceAccounts(namespace).CreateToken(ctx, name, request, metav1.CreateOptions{})
	if err != nil {
		return "", fmt.Errorf("get a token for service account %s/%s: %w", namespace, name, err)
	}
	base := c.path(namespace + "_" + name)
	if err := ReplaceFile(base+".token", request.Status.Token); err != nil {
		return "", err
	}
	return base + ".kubeconfig", c.writeKubeconfig(base+".kubeconfig", &clientcmdapi.AuthInfo{TokenFile: base + ".token"})
}

// ImpersonatingKubeconfig returns the path of a kubeconfig file with which one of this package's
// users acts as another, with only that one's rights. The audit log names the first.
func (c *ControlPlane) ImpersonatingKubeconfig(user, as User) (string, error) {
	path := c.path(strings.ReplaceAll(string(as), ":", "_") + ".kubeconfig")
	return path, c.writeKubeconfig(path, &clientcmdapi.AuthInfo{Token: c.tokens[user], Impersonate: string(as)})
}

// ReplaceFile writes a file in one step, as the kubelet does, so that no reader sees half of it.
func ReplaceFile(path, content string) error {
	if err := os.WriteFile(path+".new", []byte(content), 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

func (c *ControlPlane) writeKubeconfig(path string, login *clientcmdapi.AuthInfo) error {
	const name = "sandbox"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: c.URL(), CertificateAuthority: c.path(caFile)}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: login},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, path)
}
