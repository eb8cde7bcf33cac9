package cluster

import (
	"context"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
)

// StartGateway runs this tree's gateway with an empty store, in place of any earlier one. The result
// is for its clients; Kill and Revive control its process, as the service "gateway".
func (c *Cluster) StartGateway(ctx context.Context) (*stack.Gateway, error) {
	binary, err := stack.Binary()
	if err != nil {
		return nil, err
	}
	_, _ = c.containers.Run(ctx, "rm", "--force", c.name("gateway")) // there may be none
	mount := []string{"--volume", binary + ":/usr/local/bin/kitsune:ro"}
	if err := c.create(ctx, "gateway", mount, "kitsune", "serve", "--config", "/stack/kitsune.yaml"); err != nil {
		return nil, err
	}
	if err := c.awaitPort(ctx, "gateway"); err != nil {
		return nil, err
	}
	// The admin API is the last to listen, by which time it has written its token.
	g := &stack.Gateway{Dir: c.Dir, SQL: c.Address("gateway"), Endpoint: "http://" + c.Address("gateway-admin")}
	if _, err := c.Exec(ctx, "gateway", "curl", "--silent", "--fail", "--retry", "6", "--retry-all-errors", g.Endpoint+"/readyz"); err != nil {
		return nil, err
	}
	token, err := c.Exec(ctx, "gateway", "cat", "/data/admin.token")
	if err != nil {
		return nil, err
	}
	g.Token = strings.TrimSpace(token)
	g.API, err = api.NewClient(api.Connection{Endpoints: []string{g.Endpoint}, Token: g.Token})
	return g, err
}

// Beeline runs statements as a user who has a Kerberos ticket, and returns their rows, tab-separated.
// The suffix follows the principal in the URL, as in "?key=value".
func (c *Cluster) Beeline(ctx context.Context, user, urlSuffix string, statements ...string) ([]string, error) {
	command := append(c.beeline(urlSuffix), "--silent=true", "--showHeader=false", "--outputformat=tsv2")
	for _, statement := range statements {
		command = append(command, "-e", statement)
	}
	out, err := c.As(ctx, user, command...)
	return strings.FieldsFunc(stack.WithoutPrompts(out), func(r rune) bool { return r == '\n' }), err
}

// BeelineCommand is what a person types for a beeline prompt as a user.
func (c *Cluster) BeelineCommand(user string) string {
	beeline := c.beeline("")
	return strings.Join(c.containers, " ") + " exec -it " + c.name("client") + " /stack/run as " + user + " " + beeline[0] + " -u '" + beeline[2] + "'"
}

func (c *Cluster) beeline(urlSuffix string) []string {
	return []string{"/opt/spark/bin/beeline", "-u", "jdbc:hive2://" + c.Address("gateway") + "/default;principal=kitsune/localhost@KITSUNE.TEST" + urlSuffix}
}
