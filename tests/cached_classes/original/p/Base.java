package p;

public class Base {
    @Override
    public String toString() {
        return "edition one of " + getClass();
    }
}
