package tools

// PythonClients are HiveServer2's Python clients, for PYTHONPATH.
var PythonClients = Tool{Name: "python-clients", Sources: []Source{Pip(
	"pyhive==0.7.0", "impyla==0.24.0", "sqlalchemy==2.1.9", "thrift==0.25.0", "thrift-sasl==0.4.3")}}

// JDBC is a directory with one driver's self-contained jar.
func JDBC(coordinate string) Tool {
	return Tool{Name: "jdbc", Want: coordinate, Sources: []Source{MavenOnly(coordinate)}}
}

// PySparkLibraries is what PySpark's client needs beside itself. PySpark is that of the engines' Spark.
var PySparkLibraries = Tool{Name: "pyspark-connect", Sources: []Source{Pip(
	"grpcio==1.86.1", "grpcio-status==1.86.1", "googleapis-common-protos==1.76.0", "protobuf==7.37.1",
	"numpy==2.4.6", "pandas==2.3.3", "pyarrow==27.0.0", "zstandard==0.26.0",
)}}
