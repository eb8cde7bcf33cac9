package gateway

import (
	"os"

	"github.com/kitsune-sql/terraform-provider-kitsune/internal/api"
)

const maxKeytabBytes = 1 << 20

// keytabMarks identifies what the keytabs among the gateway's secret files hold, so that no resource
// can hand a copy to an engine. Whatever reads a file reports that it is unreadable.
func keytabMarks(secrets []string) []string {
	var marks []string
	for _, path := range secrets {
		if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && info.Size() <= maxKeytabBytes {
			file, _ := os.ReadFile(path)
			marks = append(marks, api.KeytabMarks(file)...)
		}
	}
	return marks
}
