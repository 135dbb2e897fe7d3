import com.fasterxml.jackson.databind.ObjectMapper;
import java.util.*;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.*;
import org.apache.spark.sql.catalyst.plans.logical.*;
import org.apache.spark.sql.catalyst.util.*;
import org.apache.spark.sql.classic.SparkSession;
import org.apache.spark.sql.types.*;
import scala.jdk.javaapi.CollectionConverters;

/** Spark's answers to many statements. A projection is evaluated row by row, so that each row can fail by itself. */
public class Oracle {
  public static String answers(SparkSession shared, List<String> setup, List<String> statements) throws Exception {
    SparkSession spark = shared.newSession();
    setup.forEach(spark::sql);
    // This rule would evaluate all rows while it plans.
    spark.conf().set("spark.sql.optimizer.excludedRules", "org.apache.spark.sql.catalyst.optimizer.ConvertToLocalRelation");
    return new ObjectMapper().writeValueAsString(statements.stream().map(it -> answer(spark, it)).toList());
  }

  private static Object answer(SparkSession spark, String statement) {
    try {
      var execution = spark.sql(statement).queryExecution();
      StructType schema = execution.analyzed().schema();
      List<Object> rows = projected(execution.optimizedPlan());
      if (rows == null) rows = Arrays.asList((Object[]) execution.executedPlan().executeCollect());
      return Map.of(
          "columns", List.of(schema.fieldNames()),
          "types", Arrays.stream(schema.fields()).map(it -> it.dataType().catalogString()).toList(),
          "rows", rows.stream().map(row -> row instanceof InternalRow ? spell(row, schema) : row).toList());
    } catch (Exception | AssertionError error) {
      return failure(error);
    }
  }

  /** Null if the plan is more than projections of literal rows. */
  private static List<Object> projected(LogicalPlan plan) {
    if (plan instanceof LocalRelation local) return new ArrayList<>(CollectionConverters.asJava(local.data()));
    if (!(plan instanceof Project project) || !project.subqueriesAll().isEmpty()) return null;
    List<Object> rows = project.child() instanceof OneRowRelation ? List.of(InternalRow.empty()) : projected(project.child());
    if (rows == null) return null;
    InterpretedProjection projection = projectionOf(project);
    List<Object> results = new ArrayList<>();
    for (Object row : rows) {
      try {
        results.add(row instanceof InternalRow given ? projection.apply(given).copy() : row);
      } catch (Exception | AssertionError error) {
        results.add(failure(error));
        // An expression that builds a map would keep the keys of the row that failed.
        projection = projectionOf(project);
      }
    }
    return results;
  }

  private static InterpretedProjection projectionOf(Project project) {
    List<Expression> items = new ArrayList<>();
    for (Object item : CollectionConverters.asJava(project.projectList())) items.add((Expression) ((Expression) item).clone());
    var projection = new InterpretedProjection(CollectionConverters.asScala(items).toSeq(), project.child().output());
    projection.initialize(0);
    return projection;
  }

  private static Object failure(Throwable error) {
    String message = String.valueOf(error.getMessage());
    return Map.of("error", message.substring(0, Math.min(message.length(), 200)));
  }

  /** As `spell` in oracle.ts. */
  private static Object spell(Object value, DataType type) {
    if (value == null) return null;
    List<Object> items = new ArrayList<>();
    if (type instanceof StructType struct) {
      for (StructField field : struct.fields()) items.add(spell(((InternalRow) value).get(items.size(), field.dataType()), field.dataType()));
    } else if (type instanceof ArrayType array) {
      for (int i = 0; i < ((ArrayData) value).numElements(); i++) items.add(item((ArrayData) value, i, array.elementType()));
    } else if (type instanceof MapType map) {
      MapData data = (MapData) value;
      for (int i = 0; i < data.numElements(); i++) {
        items.add(Arrays.asList(item(data.keyArray(), i, map.keyType()), item(data.valueArray(), i, map.valueType())));
      }
    } else if (value instanceof byte[] bytes) return HexFormat.of().formatHex(bytes);
    else if (value instanceof Decimal number) return number.toJavaBigDecimal().setScale(((DecimalType) type).scale()).unscaledValue().toString();
    else if (value instanceof Float || value instanceof Double) return Map.of("double", Double.toString(((Number) value).doubleValue()));
    else return value.toString();
    return items;
  }

  private static Object item(ArrayData array, int index, DataType type) {
    return array.isNullAt(index) ? null : spell(array.get(index, type), type);
  }
}
