package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	apps "k8s.io/api/apps/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/allot-ids/allot/tests/internal/servicetest"
)

func TestServices(t *testing.T) {
	t.Parallel()
	for program, use := range map[string]struct{ create, body, read, want string }{
		"shortener": {"/api/v1/create", `{"longUrl": "https://example.com/kept"}`, "/api/v1/links/b", "example.com/kept"},
		"herenow":   {"/api/v1/places", `{"name": "Kept Place", "lat": 1, "lon": 2}`, "/api/v1/places?name=kept", "Kept Place"},
	} {
		t.Run(program, func(t *testing.T) {
			t.Parallel()
			s := shell{T: t}
			image := s.image(program)
			checkManifests(s, program, image)

			p, port, prefix := newProject(s, "/deploy/"+program+"/compose.yaml"), s.freePort(), strings.ToUpper(program)
			p.env = []string{prefix + "_IMAGE=" + image, prefix + "_PORT=" + port}
			p.undo(p.compose("down", "--volumes", "--timeout", "0")...)
			key := p.run(p.compose("run", "--rm", "-T", program, "key", "add", "ops", "--admin")...)
			p.run(p.compose("up", "-d")...)
			p.checkContainer(image, program, "serve")
			c := servicetest.NewClient(t, "127.0.0.1:"+port)
			c.Do(http.MethodPost, use.create, use.body).Want(http.StatusUnauthorized)
			c.As(key).Do(http.MethodPost, use.create, use.body).Want(http.StatusCreated)

			p.run(p.compose("up", "-d", "--force-recreate")...)
			p.checkContainer(image, program, "serve")
			c.As(key).Get(use.read).Want(http.StatusOK, use.want)
		})
	}
}

func checkManifests(s shell, program, image string) {
	var deployment apps.Deployment
	var service core.Service
	first, second, _ := strings.Cut(s.read(root+"/deploy/"+program+"/kubernetes.yaml"), "\n---\n")
	must(s, yaml.UnmarshalStrict([]byte(first), &deployment))
	must(s, yaml.UnmarshalStrict([]byte(second), &service))
	pod := deployment.Spec.Template
	for _, selector := range []labels.Set{service.Spec.Selector, deployment.Spec.Selector.MatchLabels} {
		if len(selector) == 0 || !selector.AsSelector().Matches(labels.Set(pod.Labels)) {
			s.Errorf("%v does not select %v", selector, pod.Labels)
		}
	}
	container := pod.Spec.Containers[0]
	listen := fmt.Sprintf("_LISTEN=0.0.0.0:%d", containerPort(s.T, container, service.Spec.Ports[0].TargetPort))
	settings := s.run("docker", "inspect", "-f", "{{.Config.Env}}", image)
	if !strings.Contains(settings, listen) {
		s.Errorf("the image has %s, want %s", settings, listen)
	}
	for _, variable := range container.Env {
		settings += " " + variable.Name + "="
	}
	s.checkVariables(image, "serve", settings)
}
