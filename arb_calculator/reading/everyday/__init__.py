"""The calculations of daily life: numbers in words, prices, units, dates, totals, follow-ups and JSON."""
