import java.sql.*;
import java.util.Arrays;
import org.sqlite.Function;

public class Ledger {
    public static void main(String[] arguments) throws SQLException {
        try (Connection connection = DriverManager.getConnection("jdbc:sqlite:ledger.db");
                Statement statement = connection.createStatement()) {
            statement.execute("create table entries (id integer primary key, payee text, amount real, receipt blob)");
            connection.setAutoCommit(false);
            try (PreparedStatement insert = connection.prepareStatement("insert into entries values (?, ?, ?, ?)")) {
                for (int id = 0; id < 50_000; id++) {
                    insert.setInt(1, id);
                    insert.setString(2, "caf\u00e9 \ud83d\ude00 " + id % 7);
                    insert.setDouble(3, id / 8.0);
                    insert.setBytes(4, new byte[] {(byte) id, (byte) (id >> 8)});
                    insert.executeUpdate();
                }
            }
            connection.commit();
            statement.execute("delete from entries");
            connection.rollback();

            Function.create(connection, "java_hash", new Function() {
                @Override protected void xFunc() throws SQLException { result(value_text(0).hashCode()); }
            });
            ResultSet rows = statement.executeQuery(
                    "select payee, sum(amount), max(receipt), sum(java_hash(payee)) from entries group by payee");
            while (rows.next()) {
                System.out.println(rows.getString(1).codePoints().sum() + " " + rows.getDouble(2) + " "
                        + Arrays.toString(rows.getBytes(3)) + " " + rows.getLong(4));
            }
            try {
                statement.execute("insert into entries (id) values (1)");
            } catch (SQLException thrown) {
                System.out.println(thrown.getMessage());
            }
        }
    }
}
