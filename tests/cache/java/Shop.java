package shop;

import java.util.List;
import java.util.function.IntUnaryOperator;

/** Warm and hot methods that inline, fold and assume what the tests then change. */
public class Shop implements Runnable {
    static int turn;
    static Box lastBox;

    public void run() {
        Item item = new Item();
        Till till = Till.open();
        IntUnaryOperator discount = price -> price - Prices.rate(price);
        Paper[] papers = {new Paper(), new Paper() { int cost() { return 2; } }, new Paper() { int cost() { return 3; } },
            new Paper() { int cost() { return 4; } }, new Paper() { int cost() { return 5; } }};
        long total = 0;
        for (turn = 0; turn < 30_000; turn++) {
            Paper paper = papers[turn % 5];
            // Four calls to a turn give them full code before the loop's own code inlines them.
            total += sell(item, till, discount) + sell(item, till, discount) + wrap(paper) + wrap(paper);
            total += sell(item, till, discount) + sell(item, till, discount) + wrap(paper) + wrap(paper);
            if (turn == 20 && Boolean.getBoolean("rewrite")) Prices.rewriteBase();
            if (turn % 10 == 0) total += label(item).length();
        }
        System.out.println(total + " " + label(item) + " " + Prices.sold);
    }

    static long sell(Item item, Till till, IntUnaryOperator discount) {
        Prices.sold++;
        long price = till.ring(discount.applyAsInt(item.price + item.weight)) + Prices.BASE + Prices.SEED;
        return turn % 5000 == 4999 ? price + Bonus.amount() : price;
    }

    static String label(Item item) {
        return Prices.NAMES.get(turn % 2) + item.price + Prices.CURRENCY.charAt(0) + Prices.TABLE.length;
    }

    static int wrap(Paper paper) {
        Container box = lastBox = new Box();
        return paper.cost() + box.volume() + (box instanceof Cloneable ? 100 : 0) + "ribbon".length();
    }
}

class Prices {
    static final int BASE = Integer.parseInt("100");
    static final long SEED = Long.getLong("seed", 1);
    static final String CURRENCY = System.getProperty("currency", "pounds");
    static final int[] TABLE = new int[Integer.getInteger("table", 4)];
    static final List<String> NAMES = List.of("tea", "jam");
    static int sold;

    static {
        System.out.println("prices are set");
    }

    static void rewriteBase() {
        try {
            var instance = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            var unsafe = (sun.misc.Unsafe) instance.get(null);
            var base = Prices.class.getDeclaredField("BASE");
            unsafe.putInt(unsafe.staticFieldBase(base), unsafe.staticFieldOffset(base), 7);
        } catch (ReflectiveOperationException failure) {
            throw new AssertionError(failure);
        }
    }

    static int rate(int price) {
        return price / 7;
    }
}

class Goods {
    /* more fields */
    int weight = 30;
}

class Item extends Goods {
    int price = 250;
}

class Paper {
    /* more in Paper */
    int cost() {
        return 1;
    }
}

class Container {
    /* more in Container */
    int side = 3;

    int volume() {
        return side * side * side;
    }
}

class Box extends Container {
    /* more in Box */
}

class Till {
    static Till open() {
        try {
            return (Till) Class.forName("shop.NewTill").getDeclaredConstructor().newInstance();
        } catch (ReflectiveOperationException absent) {
            return new Till();
        }
    }

    int ring(int price) {
        return price + 1;
    }
}

class Bonus {
    static {
        System.out.println("the first bonus is due at " + Shop.turn);
    }

    static int amount() {
        return 1000;
    }
}
