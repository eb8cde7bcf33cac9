package cluster

import (
	_ "embed" // the Containerfile
	"fmt"
	"os"
	"strings"

	"github.com/kitsune-sql/terraform-provider-kitsune/test/stack/tools"
)

// hadoopVersion is that of the client in Spark.
const hadoopVersion = "3.4.2"

//go:embed files/image/Containerfile
var containerfile []byte

// hadoop is the servers' jars, which containers mount.
func hadoop() tools.Tool {
	var coordinates []string
	for part := range strings.FieldsSeq(`common hdfs hdfs-client kms yarn-client
		yarn-server-resourcemanager yarn-server-nodemanager yarn-server-timelineservice`) {
		coordinates = append(coordinates, "org.apache.hadoop:hadoop-"+part+":"+hadoopVersion)
	}
	return tools.Tool{Name: "hadoop", Sources: []tools.Source{tools.Maven(coordinates...)}}
}

func progress(format string, args ...any) { fmt.Fprintf(os.Stderr, "==> "+format+"\n", args...) }
