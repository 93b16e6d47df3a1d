package java.util.logging;

public class Added {}
