package tools

// PythonClients are HiveServer2's Python clients, for PYTHONPATH.
var PythonClients = Tool{Name: "python-clients", Sources: []Source{Pip(
	"pyhive==0.7.0", "impyla==0.24.0", "sqlalchemy==2.1.9", "thrift==0.25.0", "thrift-sasl==0.4.3")}}

// JDBC is a directory with one driver's self-contained jar.
func JDBC(coordinate string) Tool {
	return Tool{Name: "jdbc", Want: coordinate, Sources: []Source{MavenOnly(coordinate)}}
}
