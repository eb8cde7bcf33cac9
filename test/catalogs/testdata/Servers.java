import jakarta.servlet.ServletException;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import org.apache.hadoop.hive.conf.HiveConf;
import org.apache.hadoop.hive.metastore.HiveMetaStore;
import org.apache.hadoop.hive.metastore.TSetIpAddressProcessor;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.RESTCatalogAdapter;
import org.apache.iceberg.rest.RESTCatalogServlet;
import org.apache.thrift.server.TThreadPoolServer;
import org.apache.thrift.transport.TServerSocket;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.server.Server;

/**
 * Hive's stock metastore and Iceberg's own REST server, on loopback, where their mains would listen
 * everywhere. Arguments: the two ports, the REST catalog's database, its client secret and its token.
 */
public final class Servers {
  public static void main(String[] args) throws Exception {
    HiveConf conf = new HiveConf(HiveMetaStore.HMSHandler.class);
    JdbcCatalog catalog = new JdbcCatalog();
    catalog.setConf(conf);
    catalog.initialize(
        "rest",
        Map.of(
            "uri", args[2],
            "warehouse", "s3://lake/rest",
            "jdbc.user", "app",
            "jdbc.password", conf.get("javax.jdo.option.ConnectionPassword"),
            "jdbc.schema-version", "V1"));
    ServletContextHandler context = new ServletContextHandler();
    context.addServlet(new Guarded(catalog, args[3], args[4]), "/*");
    Server rest = new Server(loopback(args[1]));
    rest.setHandler(context);
    rest.start();

    var handler = HiveMetaStore.newRetryingHMSHandler(new HiveMetaStore.HMSHandler("test", conf, false), conf);
    var socket = new TServerSocket(loopback(args[0]));
    new TThreadPoolServer(new TThreadPoolServer.Args(socket).processor(new TSetIpAddressProcessor<>(handler))).serve();
  }

  private static InetSocketAddress loopback(String port) {
    return new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(port));
  }

  /** Iceberg's server admits everyone, so this adds a login. */
  private static final class Guarded extends RESTCatalogServlet {
    private final String secret;
    private final String token;

    Guarded(JdbcCatalog catalog, String secret, String token) {
      super(new RESTCatalogAdapter(catalog));
      this.secret = secret;
      this.token = token;
    }

    @Override
    protected void service(HttpServletRequest request, HttpServletResponse response) throws IOException, ServletException {
      response.setContentType("application/json");
      if (request.getRequestURI().endsWith("/oauth/tokens")) {
        boolean known = "kitsune".equals(request.getParameter("client_id")) && secret.equals(request.getParameter("client_secret"));
        response.setStatus(known ? 200 : 401);
        response.getWriter().write(known ? "{\"access_token\": \"" + token + "\", \"token_type\": \"bearer\"}" : "{\"error\": \"invalid_client\"}");
      } else if (("Bearer " + token).equals(request.getHeader("Authorization"))) {
        super.service(request, response);
      } else {
        response.setStatus(401);
        response.getWriter().write("{\"error\": {\"message\": \"unknown token\", \"type\": \"NotAuthorizedException\", \"code\": 401}}");
      }
    }
  }
}
