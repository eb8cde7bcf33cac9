package local

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-framework/providerserver"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
	"github.com/kitsune-sql/terraform-provider-kitsune/provider"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack"
	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// The second apply changes all four resources, and each change shows in what beeline gets.
func TestTerraformDecidesWhatAClientGets(t *testing.T) {
	ctx := t.Context()
	g := stack.Start(t, stack.Options{Config: "groups: {static: {analysts: [alice, bob]}}"})
	cli, err := tools.Terraform.Program(ctx, "terraform")
	require.NoError(t, err)
	t.Setenv("TF_ACC_TERRAFORM_PATH", cli)
	t.Setenv("KITSUNE_ENDPOINT", g.Endpoint)
	t.Setenv("KITSUNE_TOKEN", g.Token)

	config := func(memory, level, queue string, maxPartitions int) string {
		return fmt.Sprintf(`
			resource "kitsune_engine_pool" "interactive" {
				name          = "interactive"
				driver_memory = %q
			}
			resource "kitsune_share_policy" "analysts" {
				name        = "analysts"
				match       = { groups = ["analysts"] }
				pool        = kitsune_engine_pool.interactive.name
				share_level = %q
			}
			resource "kitsune_queue_mapping" "analysts" {
				name  = "analysts"
				queue = %q
			}
			resource "kitsune_config_allowlist" "tuning" {
				name     = "tuning"
				settings = { "spark.sql.shuffle.partitions" = { max = "%d" } }
			}`, memory, level, queue, maxPartitions)
	}
	const partitions = "?spark.sql.shuffle.partitions=500"
	// visit returns the engine that served a user, and what its Spark says of its settings.
	visit := func(user, urlSuffix string) (api.Engine, string) {
		rows, err := g.Beeline(ctx, user, urlSuffix, "SET spark.app.id", "SET spark.driver.memory", "SET spark.sql.shuffle.partitions")
		require.NoError(t, err)
		said := strings.Join(rows, "\n") + "\n"
		engines, err := g.API.Engines(ctx, api.EngineFilter{})
		require.NoError(t, err)
		for _, e := range engines {
			if strings.Contains(said, "spark.app.id\t"+e.ApplicationID+"\n") {
				return e, said
			}
		}
		require.FailNow(t, "the API does not list the engine that answered", said)
		return api.Engine{}, ""
	}
	ownerFor := func(user string) string {
		route, err := g.API.Route(ctx, api.RouteRequest{User: user})
		require.NoError(t, err)
		return route.Owner
	}

	resource.UnitTest(t, resource.TestCase{
		ProtoV6ProviderFactories: map[string]func() (tfprotov6.ProviderServer, error){
			"kitsune": providerserver.NewProtocol6WithError(provider.New("test")),
		},
		Steps: []resource.TestStep{
			{
				Config: config("640m", "USER", "small", 100),
				Check: func(*terraform.State) error {
					alices, said := visit("alice", "")
					require.Contains(t, said, "spark.driver.memory\t640m\n")
					require.Equal(t, []string{"USER", "alice", "small"}, []string{alices.ShareLevel, alices.Owner, alices.Queue})
					require.Equal(t, "bob", ownerFor("bob"))

					_, err := g.Beeline(ctx, "alice", partitions, "SELECT 1")
					require.ErrorContains(t, err, "spark.sql.shuffle.partitions")
					require.ErrorContains(t, err, `config allowlist "tuning"`)
					return nil
				},
			},
			{
				Config: config("768m", "GROUP", "large", 1000),
				Check: func(*terraform.State) error {
					alices, said := visit("alice", partitions)
					require.Contains(t, said, "spark.driver.memory\t768m\n")
					require.Contains(t, said, "spark.sql.shuffle.partitions\t500\n")
					require.Equal(t, []string{"GROUP", "analysts", "large"}, []string{alices.ShareLevel, alices.Owner, alices.Queue})

					bobs, _ := visit("bob", "")
					require.Equal(t, alices.ID, bobs.ID)
					return nil
				},
			},
			{
				// After kill -9 Terraform finds all that it applied, and clients are placed by it.
				PreConfig: func() {
					g.Kill()
					require.NoError(t, g.Restart(ctx))
					require.Equal(t, "analysts", ownerFor("bob"))
				},
				Config:           config("768m", "GROUP", "large", 1000),
				ConfigPlanChecks: resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectEmptyPlan()}},
			},
		},
	})
}
