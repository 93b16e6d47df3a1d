import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeMap;
import java.util.TreeSet;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Joins, groups and ranks generated sales through SQL, and shuffles them as objects. Arguments: rows and passes. */
public class Sales {
    private static final String RANKING = """
            with spending as (
                select /*+ merge(customers) */ region, name, sum(cents) as cents, count(distinct article) as articles
                from sales join customers using (customer) group by region, name)
            select * from (select *, rank() over (partition by region order by cents desc, name) as place from spending)
            where place <= 3 order by region, place""";

    public static void main(String[] arguments) throws IOException, AnalysisException {
        long rows = Long.parseLong(arguments[0]);
        try (var spark = SparkSession.builder().appName("sales").getOrCreate(); var report = new PrintWriter("report.txt")) {
            spark.range(rows).selectExpr("pmod(hash(id), 20000) as customer", "concat('article ', id % 23) as article",
                    "pmod(xxhash64(id), 10000) as cents").createTempView("sales");
            spark.range(20000).selectExpr("id as customer", "concat('customer ', id) as name", "id % 7 as region")
                    .write().mode("overwrite").parquet("customers");
            spark.read().parquet("customers").createTempView("customers");

            List<Object> results = null;
            for (int pass = 0; pass < Integer.parseInt(arguments[1]); pass++) {
                long start = System.nanoTime();
                List<Object> latest = analyse(spark);
                report.println("seconds " + (System.nanoTime() - start) / 1e9);
                if (results != null && !results.equals(latest)) throw new AssertionError("pass " + pass + " gave " + latest);
                results = latest;
            }
            results.forEach(row -> report.println("row " + row));

            var tasks = JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(Collections.nCopies(16, 0), 16);
            var processes = new TreeSet<>(tasks.map(task -> vm()).collect());
            processes.add(vm());
            processes.forEach(process -> report.println("vm " + process));
        }
    }

    private static List<Object> analyse(SparkSession spark) {
        List<Object> results = new ArrayList<>(spark.sql(RANKING).collectAsList());
        var byCustomer = spark.table("sales").javaRDD().mapToPair(sale -> new Tuple2<>(sale.getInt(0), sale.getLong(2)));
        var byLastDigit = byCustomer.reduceByKey(Long::sum).mapToPair(total -> new Tuple2<>(total._2 % 10, 1));
        results.add(new TreeMap<>(byLastDigit.reduceByKey(Integer::sum).collectAsMap()));
        return results;
    }

    private static String vm() {
        return ProcessHandle.current().pid() + " " + System.getProperty("java.vm.name") + "," + System.getProperty("java.home");
    }
}
