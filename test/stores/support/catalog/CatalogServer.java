import com.fasterxml.jackson.annotation.JsonAutoDetect;
import com.fasterxml.jackson.annotation.PropertyAccessor;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.PropertyNamingStrategies;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.File;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Executors;
import org.apache.iceberg.Files;
import org.apache.iceberg.aws.s3.S3FileIO;
import org.apache.iceberg.catalog.Namespace;
import org.apache.iceberg.catalog.TableIdentifier;
import org.apache.iceberg.io.FileIO;
import org.apache.iceberg.io.InputFile;
import org.apache.iceberg.io.OutputFile;
import org.apache.iceberg.jdbc.JdbcCatalog;
import org.apache.iceberg.rest.CatalogHandlers;
import org.apache.iceberg.rest.RESTSerializers;
import org.apache.iceberg.rest.RESTUtil;
import org.apache.iceberg.rest.requests.CreateNamespaceRequest;
import org.apache.iceberg.rest.requests.CreateTableRequest;
import org.apache.iceberg.rest.requests.RenameTableRequest;
import org.apache.iceberg.rest.requests.UpdateTableRequest;
import org.apache.iceberg.rest.responses.ConfigResponse;
import org.apache.iceberg.rest.responses.LoadTableResponse;

/**
 * Routes HTTP to Apache Iceberg's own catalog code, which parses, validates and commits. Arguments: the port, and the
 * catalog's properties as KEY=VALUE. It has a prefix, gives two names a page, and vends its own S3 credentials.
 */
public class CatalogServer {
  static final String PREFIX = "catalogs/main";
  static final String PAGE_SIZE = "2";
  static final Map<String, Integer> STATUSES =
      Map.of(
          "IllegalArgumentException", 400,
          "ValidationException", 400,
          "NoSuchNamespaceException", 404,
          "NoSuchTableException", 404,
          "NotFoundException", 404,
          "AlreadyExistsException", 409,
          "CommitFailedException", 409,
          "NamespaceNotEmptyException", 409);
  static final ObjectMapper JSON =
      new ObjectMapper()
          .setVisibility(PropertyAccessor.FIELD, JsonAutoDetect.Visibility.ANY)
          .configure(DeserializationFeature.FAIL_ON_UNKNOWN_PROPERTIES, false)
          .setPropertyNamingStrategy(PropertyNamingStrategies.KEBAB_CASE);
  static final Map<String, String> VENDED = new HashMap<>();
  static JdbcCatalog catalog;

  public static void main(String[] args) throws IOException {
    RESTSerializers.registerAll(JSON);
    var properties = new HashMap<>(Map.of("uri", "jdbc:sqlite:catalog.db", "clients", "1", "jdbc.strict-mode", "true"));
    for (int i = 1; i < args.length; i++) {
      String[] pair = args[i].split("=", 2);
      properties.put(pair[0], pair[1]);
      if (pair[0].matches("(s3|client)\\..*")) VENDED.put(pair[0], pair[1]);
    }
    FileIO io = VENDED.isEmpty() ? new LocalFiles() : new S3FileIO();
    io.initialize(properties);
    catalog = new JdbcCatalog(ignored -> io, null, true);
    catalog.initialize("main", properties);

    System.setProperty("sun.net.httpserver.nodelay", "true");
    var server = HttpServer.create(new InetSocketAddress("127.0.0.1", Integer.parseInt(args[0])), 128);
    server.createContext("/v1/", CatalogServer::answer);
    server.setExecutor(Executors.newCachedThreadPool());
    server.start();
  }

  static void answer(HttpExchange exchange) throws IOException {
    Object reply;
    int status;
    try {
      reply = route(exchange);
      status = reply == null ? 204 : 200;
    } catch (Exception error) {
      String type = error.getClass().getSimpleName();
      status = STATUSES.getOrDefault(type, 500);
      reply = Map.of("error", Map.of("message", String.valueOf(error.getMessage()), "type", type, "code", status));
    }
    boolean isEmpty = reply == null || exchange.getRequestMethod().equals("HEAD");
    byte[] body = isEmpty ? new byte[0] : JSON.writeValueAsBytes(reply);
    exchange.getResponseHeaders().set("Content-Type", "application/json");
    exchange.sendResponseHeaders(status, isEmpty ? -1 : body.length);
    exchange.getResponseBody().write(body);
    exchange.close();
  }

  static Object route(HttpExchange exchange) throws IOException {
    String path = exchange.getRequestURI().getRawPath();
    if (path.equals("/v1/config")) return ConfigResponse.builder().withOverride("prefix", PREFIX).build();
    if (!path.startsWith("/v1/" + PREFIX + "/")) throw new IllegalArgumentException("No prefix in " + path);
    String[] parts = path.substring(PREFIX.length() + 5).split("/");
    var query = new HashMap<String, String>();
    for (String pair : String.valueOf(exchange.getRequestURI().getRawQuery()).split("&")) {
      if (pair.contains("=")) query.put(pair.split("=", 2)[0], pair.split("=", 2)[1]);
    }
    String page = query.getOrDefault("pageToken", "");
    var body = exchange.getRequestBody();
    if (parts[0].equals("tables")) {
      CatalogHandlers.renameTable(catalog, JSON.readValue(body, RenameTableRequest.class));
      return null;
    }
    String levels = parts.length > 1 ? parts[1] : query.get("parent");
    Namespace namespace = levels == null ? Namespace.empty() : RESTUtil.decodeNamespace(levels, "%1F");
    var table = parts.length > 3 ? TableIdentifier.of(namespace, RESTUtil.decodeString(parts[3])) : null;
    switch (exchange.getRequestMethod() + " " + parts.length) {
      case "GET 1":
        return CatalogHandlers.listNamespaces(catalog, namespace, page, PAGE_SIZE);
      case "POST 1":
        return CatalogHandlers.createNamespace(catalog, JSON.readValue(body, CreateNamespaceRequest.class));
      case "GET 2", "HEAD 2":
        return CatalogHandlers.loadNamespace(catalog, namespace);
      case "DELETE 2":
        CatalogHandlers.dropNamespace(catalog, namespace);
        return null;
      case "GET 3":
        return CatalogHandlers.listTables(catalog, namespace, page, PAGE_SIZE);
      case "POST 3":
        var request = JSON.readValue(body, CreateTableRequest.class);
        CatalogHandlers.loadNamespace(catalog, namespace);
        if (request.stageCreate()) return vend(CatalogHandlers.stageTableCreate(catalog, namespace, request));
        return vend(CatalogHandlers.createTable(catalog, namespace, request));
      case "GET 4", "HEAD 4":
        var all = org.apache.iceberg.rest.RESTCatalogProperties.SnapshotMode.ALL;
        return vend(CatalogHandlers.loadTable(catalog, table, all));
      case "POST 4":
        return CatalogHandlers.updateTable(catalog, table, JSON.readValue(body, UpdateTableRequest.class));
      case "DELETE 4":
        if ("true".equalsIgnoreCase(query.get("purgeRequested"))) CatalogHandlers.purgeTable(catalog, table);
        else CatalogHandlers.dropTable(catalog, table);
        return null;
      case "POST 5":
        return null; // A report of metrics.
      default:
        throw new IllegalArgumentException("No route for " + path);
    }
  }

  static LoadTableResponse vend(LoadTableResponse response) {
    return LoadTableResponse.builder().withTableMetadata(response.tableMetadata()).addAllConfig(VENDED).build();
  }

  /** Iceberg's own class for a local disk needs all of Hadoop. */
  static class LocalFiles implements FileIO {
    static File at(String location) {
      return new File(location.replaceFirst("^file:", ""));
    }

    public InputFile newInputFile(String location) {
      return Files.localInput(at(location));
    }

    public OutputFile newOutputFile(String location) {
      return Files.localOutput(at(location));
    }

    public void deleteFile(String location) {
      at(location).delete();
    }
  }
}
