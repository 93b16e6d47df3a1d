package v;

public class Animal {
    public int legs() {
        return 4;
    }
}
