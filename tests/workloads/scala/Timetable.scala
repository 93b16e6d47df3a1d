// Journeys through a timetable: enums, opaque types, givens, a derived type class, inlining and pattern matching.
import scala.annotation.tailrec
import scala.compiletime.{constValueTuple, summonAll}
import scala.deriving.Mirror

object Clock:
  opaque type Time = Int
  def at(hour: Int, minute: Int): Time = hour * 60 + minute
  extension (time: Time)
    def plus(minutes: Int): Time = time + minutes
    def text: String = f"${time / 60}%02d:${time % 60}%02d"
  given Ordering[Time] = Ordering.Int
import Clock.{Time, at, plus, text}

enum Stop:
  case Harbour, Market, Castle, Airport, Island

trait Show[A]:
  def apply(value: A): String

object Show:
  given Show[Time] = _.text
  given Show[Stop] = _.toString.toLowerCase

  def fields[A <: Product](names: List[Any], shows: List[Any]): Show[A] = value =>
    names.lazyZip(shows).lazyZip(value.productIterator.toList)
      .map((name, show, field) => s"$name ${show.asInstanceOf[Show[Any]](field)}").mkString(", ")

  inline def derived[A <: Product](using mirror: Mirror.ProductOf[A]): Show[A] =
    fields(constValueTuple[mirror.MirroredElemLabels].toList, summonAll[Tuple.Map[mirror.MirroredElemTypes, Show]].toList)

case class Leg(from: Stop, leaves: Time, to: Stop, arrives: Time) derives Show

@tailrec
def scan(legs: List[Leg], reached: Map[Stop, (Time, Vector[Leg])]): Map[Stop, (Time, Vector[Leg])] =
  import scala.math.Ordering.Implicits.infixOrderingOps
  legs match
    case Nil => reached
    case (leg @ Leg(from, leaves, to, arrives)) :: rest =>
      val better = reached.get(from).collect:
        case (time, way) if time <= leaves && reached.get(to).forall(_._1 > arrives) => to -> (arrives, way :+ leg)
      scan(rest, reached ++ better)

@main def timetable(): Unit =
  import Stop.*
  val legs = for
    (from, to, every, takes) <- List((Harbour, Market, 15, 9), (Market, Castle, 20, 14), (Market, Airport, 45, 50), (Castle, Airport, 30, 12))
    leaves <- LazyList.iterate(at(6, 0))(_.plus(every)).take(40)
  yield Leg(from, leaves, to, leaves.plus(takes))
  val reached = scan(legs.sortBy(_.leaves), Map(Harbour -> (at(7, 20), Vector.empty)))
  for stop <- Stop.values do
    println(s"$stop: ${reached.get(stop).fold("no way")(_._2.map(summon[Show[Leg]](_)).mkString("; "))}")
