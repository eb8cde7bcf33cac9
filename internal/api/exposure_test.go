package api_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

func TestPlainSecretsAreToldFromSettingsAboutSecrets(t *testing.T) {
	for key, secret := range map[string]bool{
		"spark.hadoop.fs.s3a.secret.key":                           true,
		"spark.hadoop.javax.jdo.option.ConnectionPassword":         true,
		"spark.hadoop.fs.azure.account.key.a.dfs.core.windows.net": true,
		"spark.sql.catalog.lake.token":                             true,
		"spark.hadoop.fs.s3a.aws.credentials.provider":             false,
		"spark.sql.catalog.lake.token-refresh-enabled":             false,
	} {
		require.Equal(t, secret, api.PlainSecrets(api.EnginePool{SparkConf: map[string]string{key: "x"}}) != nil, key)
	}
}
