import java.lang.reflect.Field;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.MetaStoreUtils;
import org.apache.hadoop.hive.metastore.api.ThriftHiveMetastore;
import org.apache.hadoop.hive.shims.ShimLoader;
import org.apache.hadoop.hive.thrift.HadoopThriftAuthBridge.Server;
import org.apache.hadoop.hive.thrift.HiveDelegationTokenManager;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/** Hive's kerberized metastore on a loopback port. Hive's own main listens on every interface. */
public class Metastore {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf(HiveMetaStore.HMSHandler.class);
    Server sasl =
        ShimLoader.getHadoopThriftAuthBridge()
            .createServer("/keys/keytab", conf.get("hive.metastore.kerberos.principal"));
    var handler = new HiveMetaStore.HMSHandler("stack", conf, false);
    var retrying = HiveMetaStore.newRetryingHMSHandler(handler, conf);
    var tokens = new HiveDelegationTokenManager();
    tokens.startDelegationTokenSecretManager(conf, handler, Server.ServerMode.METASTORE);
    sasl.setSecretManager(tokens.getSecretManager());
    set("isMetaStoreRemote", true);
    set("useSasl", true);
    set("saslServer", sasl);
    set("delegationTokenManager", tokens);

    var address = new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0]));
    new TThreadPoolServer(
            new TThreadPoolServer.Args(new TServerSocket(address))
                .transportFactory(
                    sasl.createTransportFactory(MetaStoreUtils.getMetaStoreSaslProperties(conf)))
                .processor(sasl.wrapProcessor(new ThriftHiveMetastore.Processor<>(retrying))))
        .serve();
  }

  /** The handler finds these where Hive's main would have put them. */
  private static void set(String name, Object value) throws ReflectiveOperationException {
    Field field = HiveMetaStore.class.getDeclaredField(name);
    field.setAccessible(true);
    field.set(null, value);
  }
}
