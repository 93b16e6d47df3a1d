package v;

public class Animal {
    protected int legs() {
        return 4;
    }
}
