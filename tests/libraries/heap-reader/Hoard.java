/** Holds values of every type, from a static field and from a frame, and then runs out of memory. */
public class Hoard {
    static class Base { long serial = 1L << 40; }

    static class Item extends Base {
        boolean sold = true;
        byte shelf = -3;
        char grade = 'é';
        short stock = 300;
        float weight = 1.5f;
        double price = 2.25;
        int[] sizes = {1, -2, 3};
        Item next;
    }

    static class OnStack {}

    static int version = 7;
    static Item[] items = new Item[300_000];

    public static void main(String[] arguments) {
        for (int i = 0; i < 100; i++) items[i] = new Item();
        items[0].next = items[299_999] = items[1];
        OnStack local = new OnStack();
        System.out.println(new long[1 << 24].length + " " + local);
    }
}
