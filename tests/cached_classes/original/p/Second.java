package p;

public class Second extends Base {}
