Entry = Struct.new(:month, :account, :cents) do
  def to_s
    format('%02d %-9s %8.2f', month, account, cents / 100.0)
  end
end

random = Random.new(11)
accounts = %w[rent food travel books power]
lines = Array.new(20_000) { "2024-#{1 + random.rand(12)} #{accounts[random.rand(5)]} #{random.rand(9000)}" }
entries = lines.map do |line|
  month, account, cents = line.match(/\A\d+-(\d+) (\w+) (\d+)\z/).captures
  Entry.new(month.to_i, account.to_sym, cents.to_i)
end
entries.group_by { |entry| [entry.month, entry.account] }.sort.each do |(month, account), group|
  puts Entry.new(month, account, group.sum(&:cents))
end
puts entries.each_cons(2).count { |earlier, later| later.cents > earlier.cents }
