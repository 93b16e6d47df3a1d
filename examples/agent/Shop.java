/** A program that knows nothing of the agent. */
public class Shop {
    static long price(int item) {
        return 100 + item % 2 * 100;
    }

    public static void main(String[] arguments) {
        long total = 0;
        for (int item = 0; item < 1_000_000; item++) total += price(item);
        System.out.println("total: " + total);
    }
}
