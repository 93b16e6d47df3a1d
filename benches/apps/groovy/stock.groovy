import groovy.transform.Canonical
import groovy.transform.Memoized

trait Priced {
    abstract BigDecimal getPrice()

    BigDecimal withTax(int percent) { (price * (100 + percent) / 100).round(2) }
}

@Canonical
class Part implements Priced {
    String name
    String shelf
    BigDecimal price
    int count
}

@Memoized
long boxes(int count) { count < 12 ? Math.min(count, 1) : 1 + boxes(count - 12) }

def random = new Random(5)
def kinds = ['bolt', 'nut', 'hinge', 'spring', 'washer']
def parts = (1..3000).collect { number ->
    new Part("${kinds[random.nextInt(5)]}-$number", "${'ABCDEF'[number % 6]}${number % 4}",
             random.nextInt(2000) / 100, random.nextInt(200))
}

def tree = new NodeBuilder().stock {
    parts.groupBy { it.shelf }.sort { it.key }.each { name, held ->
        shelf(name: name, worth: held.sum { it.withTax(19) * it.count }, boxes: held*.count.sum { boxes(it) })
    }
}
tree.shelf.each { println "${it.@name.padRight(4)} ${it.@worth.toString().padLeft(12)} ${it.@boxes}" }

def sizes = parts.countBy { part ->
    switch (part.count) {
        case 0 -> 'none'
        case 1..20 -> 'few'
        default -> part.name ==~ /(bolt|nut)-\d+/ ? 'fasteners' : 'others'
    }
}
println sizes.sort()
println parts.findAll { it.price > 19.9 }.sort { a, b -> b.count <=> a.count ?: a.name <=> b.name }.take(5).join('\n')
