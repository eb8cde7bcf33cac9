package hs2

import (
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/gateway/session"
)

// The keys through which Kyuubi's driver and its users' URLs reach past plain HiveServer2.
const (
	launchHandleKey      = "kyuubi.session.engine.launch.handle."
	launchResultKey      = "kyuubi.session.engine.launch.support.result"
	resultFormatKey      = "kyuubi.operation.result.format"
	closeOnDisconnectKey = "kyuubi.session.close.on.disconnect"
)

// arrowMemo marks an operation whose rows go out in Arrow's format.
const arrowMemo = "arrow"

// isKyuubiDriver recognizes the driver by the keys that it adds to every session.
func isKyuubiDriver(config map[string]string) bool {
	for key := range config {
		if strings.HasSuffix(key, "kyuubi.client.version") || strings.HasSuffix(key, "kyuubi.client.ipAddress") {
			return true
		}
	}
	return false
}

// wantsArrow is false for other drivers whatever their URL says, since they could not read the rows.
func (cl *client) wantsArrow(overlay map[string]string) bool {
	format, ok := overlay[resultFormatKey]
	if !ok {
		format = cl.Option(resultFormatKey)
	}
	return cl.kyuubi && strings.EqualFold(format, "arrow")
}

func isArrow(op *session.Operation) bool { return op.Memo() == arrowMemo }

// catalogStatement returns the SQL for the driver's getCatalog, setCatalog, getSchema and setSchema.
// It sends each as a placeholder statement whose overlay says what is meant.
func catalogStatement(overlay map[string]string) (sql string, ok bool) {
	for key, name := range overlay {
		quoted := session.Quote(name)
		switch key {
		case "kyuubi.operation.get.current.catalog":
			return "SELECT current_catalog() AS TABLE_CAT", true
		case "kyuubi.operation.get.current.database":
			return "SELECT current_database() AS TABLE_SCHEM", true
		case "kyuubi.operation.set.current.catalog":
			return "SET CATALOG " + quoted, true
		case "kyuubi.operation.set.current.database":
			return "USE NAMESPACE " + quoted, true
		}
	}
	return "", false
}
