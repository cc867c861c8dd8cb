#import "style.typ": paper

#show: paper.with[Test-time compute, with the verifier on the bill]

#include "sections/abstract.typ"
#include "sections/method.typ"
#include "sections/results.typ"
#include "sections/searches.typ"
#include "sections/size.typ"
#include "sections/code.typ"
#include "sections/math.typ"
#include "sections/exchange.typ"
#include "sections/harnesses.typ"
#include "sections/frontier.typ"
#include "sections/published.typ"
#include "sections/full_size.typ"
#include "sections/limits.typ"
#include "sections/appendix.typ"
