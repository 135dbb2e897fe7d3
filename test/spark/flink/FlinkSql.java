import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.table.api.TableEnvironment;
import org.apache.flink.table.api.TableResult;

/** Runs statements in a Flink of its own, on loopback, and writes the last one's first column to a file. */
public class FlinkSql {
  public static void main(String[] args) throws Exception {
    var settings = new Configuration();
    for (var key : new String[] {"rest.address", "rest.bind-address", "jobmanager.rpc.address",
        "jobmanager.bind-host", "taskmanager.host", "taskmanager.bind-host"}) {
      settings.setString(key, "127.0.0.1");
    }
    settings.setString("execution.runtime-mode", "batch");
    settings.setString("parallelism.default", "1");
    settings.setString("table.local-time-zone", "UTC");

    var flink = TableEnvironment.create(settings);
    TableResult result = null;
    for (int index = 1; index < args.length; index++) result = flink.executeSql(args[index]);
    var lines = new ArrayList<String>();
    result.collect().forEachRemaining(row -> lines.add(row.getFieldAs(0)));
    Files.write(Path.of(args[0]), lines);
    System.exit(0);
  }
}
