package kitsune.agent;

import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;

/**
 * Hive's stock metastore handler on a loopback port, which it prints. Hive's own main would listen
 * on every interface. Settings come as system properties.
 */
public final class Metastore {
  private Metastore() {}

  public static void main(String[] args) throws Exception {
    Thread watch = new Thread(Metastore::exitWithParent, "kitsune-parent");
    watch.setDaemon(true);
    watch.start();

    HiveConf conf = new HiveConf(HiveMetaStore.HMSHandler.class);
    var handler =
        HiveMetaStore.newRetryingHMSHandler(
            new HiveMetaStore.HMSHandler("kitsune", conf, false), conf);
    TServerSocket socket =
        new TServerSocket(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    System.out.println(socket.getServerSocket().getLocalPort());
    new TThreadPoolServer(
            new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler)))
        .serve();
  }

  /** Standard input ends when the gateway does, however it dies. */
  private static void exitWithParent() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException e) {
      e.printStackTrace();
    }
    System.exit(0);
  }
}
